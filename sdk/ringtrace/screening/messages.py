"""Cuts a payment message into its fields, and keeps track of where each lies in the message."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from xml.parsers import expat

from ringtrace.errors import InputError

_XML = re.compile(r"[\s\ufeff]*<(\?xml|!|[^<>]{0,200}\bxmlns|(\w+:)?(Document|AppHdr|FIToFICstmrCdtTrf|CdtTrfTxInf)\b)")
_XML_DECLARATION = re.compile(r"<\?xml[^<>]*>")
_XML_CODE = re.compile(r"(Cd|Ctry|CtryOfRes|CtryOfBirth|Mtd|Br|Dt|DtTm|Amt|Prty|Rate|NbOfTxs|UETR)$")
_XML_PATH_DEPTH = 5
_MT_TAG = re.compile(r"(?:^|(?<=\{4:))[ \t]*:([0-9]{2}[A-Z]?):|^(?=-\})", re.MULTILINE)
_MT_CODES = frozenset(["13C", "23B", "23E", "26T", "32A", "33B", "36", "71A", "71F", "71G"])
_MT_PARTY_NAME = re.compile(r"(/.*\n)?+.*\n")
_MT_LINE_NUMBER = re.compile(r"^[1-8]/", re.MULTILINE)
_MT_ADDRESS = re.compile(r"\{(?:1:[A-Z][0-9]{2}|2:I[0-9]{3}|2:O[0-9]{13})([A-Z]{6}[A-Z0-9]{2})")
_CODE = re.compile(r"\s*[\w,.:+-]*\s*")


@dataclass
class Field:
    label: str
    text: str
    coded: bool = False
    """It holds one code, date or amount, which is no name even if a ship is called so."""
    places: list[int] = field(default_factory=lambda: [0])
    sources: list[int] = field(default_factory=lambda: [0])
    """For each of `places` in `text`, the same place in the message."""
    address_start: int | None = None
    """Where in `text` a party's address begins."""

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a slice of `text` lies in the message."""
        first, last = bisect_right(self.places, start) - 1, bisect_right(self.places, end) - 1
        return self.sources[first] + start - self.places[first], self.sources[last] + end - self.places[last]


def split_fields(message: str) -> list[Field]:
    """The fields of an MT or ISO 20022 message. Other text is one field with no label."""
    if _XML.match(message):
        return _XmlFields(message).fields
    tags = list(_MT_TAG.finditer(message))
    if not any(tag[1] for tag in tags):
        return [Field("", message)]
    fields = [Field("header", message[: tags[0].start()])]
    fields += [Field("header", bic[1], True, [0], [bic.start(1)]) for bic in _MT_ADDRESS.finditer(message)]
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(message)], strict=True):
        label, text = tag[1] or "trailer", message[tag.end() : end]
        name = _MT_PARTY_NAME.match(text) if label.startswith("5") and not label.endswith(("A", "F")) else None
        if label.endswith("F") and label not in _MT_CODES:
            text = _MT_LINE_NUMBER.sub("//", text)
        coded = label in _MT_CODES and bool(_CODE.fullmatch(text))
        fields.append(Field(label, text, coded, [0], [tag.end()], name.end() if name else None))
    return fields


class _XmlFields:
    """The text of each element. Repeated elements, such as the lines of `Ustrd`, are the lines of one field."""

    def __init__(self, message: str) -> None:
        self.fields: list[Field] = []
        self._path: list[str] = []
        self._in_text = False
        # A header and a document may stand side by side, so they get one root. Inside it a DTD is an error.
        opening = "<message>"
        body = _XML_DECLARATION.sub(lambda found: " " * len(found[0]), message)
        self._data = f"{opening}{body}</message>".encode(errors="replace")
        self._bytes_read, self._characters_read = 0, -len(opening)
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        try:
            self._parser.Parse(self._data, True)
        except expat.ExpatError as error:
            problem = f"{expat.ErrorString(error.code)}, line {error.lineno}"
            raise InputError(f"the XML message is cut short, malformed or has a DTD ({problem})") from None
        for found in self.fields:
            found.coded = bool(_XML_CODE.search(found.label) and _CODE.fullmatch(found.text))
            found.address_start = 0 if "PstlAdr/" in found.label or found.label.endswith("OfBirth") else None

    def _mark(self) -> None:
        index = self._parser.CurrentByteIndex
        self._characters_read += len(self._data[self._bytes_read : index].decode())
        self._bytes_read = index
        self.fields[-1].places.append(len(self.fields[-1].text))
        self.fields[-1].sources.append(self._characters_read)

    def _leave_text(self) -> None:
        if self._in_text:
            self._mark()
        self._in_text = False

    def _start(self, tag: str, _attributes: dict[str, str]) -> None:
        self._leave_text()
        self._path.append(tag.rpartition(":")[2])

    def _end(self, _tag: str) -> None:
        self._leave_text()
        self._path.pop()

    def _text(self, text: str) -> None:
        if not self._in_text:
            if text.isspace():
                return
            label = "/".join(self._path[max(1, len(self._path) - _XML_PATH_DEPTH) :])
            label = label[max(label.rfind("CdtTrfTxInf"), 0) :]
            if self.fields and self.fields[-1].label == label:
                self.fields[-1].text += "\n"
            else:
                self.fields.append(Field(label, ""))
            self._in_text = True
        self._mark()
        self.fields[-1].text += text
