"""Fictional lists in each publisher's layout."""

SDN = (
    '101,"DROZDIK, Pavel Ilyich","individual","TEST] [OTHER",-0- ,-0- ,-0- ,-0- ,-0- ,-0- ,-0- ,"DOB 17 Jan 1941; '
    "alt. DOB circa 1950-1952; nationality Korea, North; Passport L 191609 (Tunisia) issued 28 Feb 1996; "
    "Phone Number 8613314257947; US FEIN 030000002; "
    "Digital Currency Address - XBT 1FictionalAddressXXXXXXXXXXXXX; "
    "a.k.a. 'O'HERON, Silver'; a.k.a. 'THE QUI\"\r\n"
    '102,"SELVARINA","vessel","TEST",-0- ,"9HXX2","Tug",-0- ,-0- ,"Malta",-0- ,'
    '"Vessel Registration Identification IMO 9000017."\r\n\x1a'
)
OFAC_FILES = {
    "SDN.CSV": SDN,
    "ALT.CSV": '101,1,"aka","DROZDYK, Pavlo",-0- \r\n\x1a',
    "ADD.CSV": '101,1,-0- ,"Lyon","France",-0- \r\n\x1a',
    "SDN_COMMENTS.CSV": '101,"ET ONE\'."\r\n',
}


def ofac_xml(names, declared=None):
    entries = "".join(
        f"<sdnEntry><uid>{place}</uid><lastName>{name}</lastName><sdnType>Entity</sdnType></sdnEntry>"
        for place, name in enumerate(names)
    )
    return (
        '<sdnList xmlns="urn:any"><publshInformation><Publish_Date>03/02/2026</Publish_Date>'
        f"<Record_Count>{declared or len(names)}</Record_Count></publshInformation>{entries}</sdnList>"
    )


def un_xml(names, day="2026-03-02"):
    entities = "".join(
        f"<ENTITY><FIRST_NAME>{name}</FIRST_NAME><REFERENCE_NUMBER>XXe.{place}</REFERENCE_NUMBER></ENTITY>"
        for place, name in enumerate(names)
    )
    return f'<CONSOLIDATED_LIST dateGenerated="{day}T00:00:09Z"><ENTITIES>{entities}</ENTITIES></CONSOLIDATED_LIST>'


UK_TODAY = """Report Date: 13-Feb-2026
Last Updated,Unique ID,Name 6,Name 1,Name 2,Name type,Alias strength,Name non-latin script,Regime Name,\
Designation Type,D.O.B,Nationality(/ies),Passport number,IMO number
01/01/2026,TST0001,HERON,,,Alias,Low quality a.k.a,,Test,Individual,dd/mm/1950,Malta,,
01/01/2026,TST0001,DROZDIK,Pavel,Ilyich,Primary Name,,Павел Дроздик,Test,Individual,02/03/1941,Malta,XK4410982,
01/01/2026,TST0002,SELVARINA,,,Primary Name,,,Test,Ship,,,,IMO9000017
"""
UK_2022 = """Last Updated,03/06/2025
Name 6,Name 1,Name 2,DOB,Passport Number,Passport Details,Group Type,Alias Type,Alias Quality,Regime,Group ID
DROZDIK,Pavel,,00/03/1941,(1) XK4410982 (2) 77001122,Issued 20110214,Individual,Primary name,,Test,7001
HERON,,,,,,Individual,AKA,Low quality,Test,7001
"""
FTM = """{"id": "p1", "schema": "Person", "caption": "Pavel Drozdik", "properties": {"weakAlias": ["Heron"]}}
{"id": "d1", "schema": "Passport", "properties": {"holder": ["p1"], "number": ["XK4410982"]}}
"""
