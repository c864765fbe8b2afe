"""What is known of words before any list is read. A list's own word counts refine it; a short list has little else."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LEGAL_FORMS = _words("""
    ab ad ag aktiengesellschaft aktsionernoe aktsionernoye anonim anonima anonyme ao aps as asa berhad bhd bv bvba ca
    cia cie cjsc closed co comp companhia compania company corp corporation cv dmcc doo eirl eood est establishment eu
    eurl free fz fzc fzco fze fzllc gesellschaft gmbh inc incorporated joint jsc kft kg kk lda liability limitada
    limitata limited llc llp lp ltd ltda mbh nv oao obschestvo obshchestvo ogranichennoi ogranichennoy ojsc ood ooo open
    otkrytoe otvetstvennostyu oy oyj pao pjsc plc private pt pte pty publ public publichnoe pvt responsabilidad
    responsabilita responsabilite rl sa sab sac sae sal sapi sarl sas sca scs sdn se sirketi sl sociedad sociedade
    societa societe spa spol sprl srl sro sti stock tbk too tov uab wll zakrytoe zao zone zoo
""")

# Words that join or precede the words that name someone.
PARTICLES = _words("""
    al and at bin bint by da das de del della der des di do dos dr du el en et for ibn in la las le les los miss mr mrs
    ms mt mv of ould prof sir the ul und van von wa
""")

COMMON_BUSINESS_WORDS = _words("""
    advanced agency air airlines airways asia asset assets association aviation bank banking brothers business capital
    cargo center central centre chemical chemicals commerce commercial communications construction consultancy
    consulting credit design development distribution east electric electrical electronic electronics energy engineering
    enterprise enterprises equipment estate exchange export factory finance financial first food foods foreign
    foundation freight fund gas general global gold golden goods group grupo holding holdings house import industrial
    industries industry institute insurance international investment investments line lines logistics machinery
    management manufacturing marine maritime market marketing materials media medical metal metals mining national
    network new north ocean office oil organisation organization overseas pacific partners petroleum pharmaceutical
    pharmaceuticals plant port power production products projects properties property real research resources royal
    science sea securities security service services ship shipping software solutions sons south star state steel
    supplies supply support system systems technical technologies technology trade trading transport travel trust union
    united universal ventures west works world
""")

PLACES = _words("""
    africa america american arab arabia australia beijing brazil britain canada china chinese city dubai emirates europe
    european france germany hong india island islands italy japan kingdom kong london mexico republic
    saudi shanghai singapore spain states switzerland turkey york
""")

COMMON_GIVEN_NAMES = _words("""
    abd abdul abdullah abu ahmad ahmed alberto aleksandr alexander ali ana andrei andrey anna antonio carlos daniel
    david dmitry eduardo fernando francisco hasan hassan hussein ibrahim igor ivan james jean jesus john jorge jose juan
    luis mahmoud manuel maria mario mary michael miguel mohamed mohammad mohammed muhammad omar paul pedro peter rafael
    reza ricardo robert roberto sergei sergey thomas victor viktor vladimir william
""")

# Next to one of these, a name in a payment text is likely to have ended.
PAYMENT_WORDS = _words("""
    ac acc account acct address advance agreement amount at attention attn behalf beneficiary bnf bo by charges charter
    consignee contract customer date dated deposit due favor favour fbo fee fees final for freight from fur goods imo in
    inv invoice loan name no nr number ob of on order ordered owner paid par pay payee payer payment per pmt po pour
    purchase pymt re rechnung ref reference refund remittance rent rfb roc salary sender sent services settlement
    shipment shipper street to transfer trf vessel via with
""")

# Forms of one word that lie too far apart for edit distance.
_VARIANTS = """
    abd abdul abdel abdal abdol abdur abdoul; abu abou abo; mohd md mhd muhammad mohammad mohammed mohamed;
    aleksandr alexander alexandre oleksandr aliaksandr alyaksandr; aleksey alexei alexey oleksiy aliaksei;
    vladimir volodymyr uladzimir wladimir; nikolay nikolai mykola mikalai nicholas; sergey sergei serhiy serhii siarhei;
    mikhail mykhailo michael; yevgeny evgeny evgeniy yevhen eugene; elena yelena olena alena; pyotr petr petro peter;
    dmitry dmitri dmytro dzmitry; yuri yury yuriy iurii; william bill; robert bob; james jim; joseph joe;
    li lee ri yi; kim gim; pak park bak; choe choi; intl international; natl national; mfg manufacturing;
    svc svcs service services; mgmt management; bros brothers; ctr center centre; st saint; bk bank
"""
VARIANTS = {
    word: tuple(other for other in group.split() if other != word)
    for group in _VARIANTS.split(";")
    for word in group.split()
}
