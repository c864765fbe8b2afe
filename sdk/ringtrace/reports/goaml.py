"""goAML XML, shaped by the schema of the bank's own financial intelligence unit.

Each unit asks for different elements and has its own codes. So the schema is walked, and each element in it takes a
value from the case or else from the filer's profile. A required element with no value is reported, never made up.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

from anyascii import anyascii

from ringtrace.errors import InputError
from ringtrace.model.case import Payment
from ringtrace.model.customer import Customer
from ringtrace.reports.evidence import Evidence, Party, payee, payer
from ringtrace.reports.filer import Filer, GoamlProfile, rate_for
from ringtrace.reports.report import Report
from ringtrace.reports.schemas import load_schema, refuse, schema_faults
from ringtrace.reports.templates import read_toml
from ringtrace.reports.values import listed, one_line, rounded

Tree = Mapping[str, Any]


def write_report(report: Report, filer: Filer, profile: GoamlProfile, now: datetime) -> bytes:
    schema = load_schema(profile.xsd)
    if "report" not in schema.elements:
        raise InputError(f"{profile.xsd}: not a goAML schema: it has no element 'report'")
    evidence = report.sheet.evidence
    submitted = now.replace(tzinfo=None, microsecond=0)
    data = {
        "entity_reference": report.case.case_id,
        "submission_date": submitted,
        "report_date": submitted,
        "currency_code_local": profile.currency,
        "reason": _reason(report, schema),
        "transaction": [_transaction(row, evidence, filer, profile) for row in evidence.own.payments],
    }
    defaults = {name: value for name, value in profile.fields.items() if name != "report"}
    builder = _Builder(defaults)
    root, missing = builder.element(schema.elements["report"], _merge(data, profile.fields.get("report", {})), "")
    refuse("the schema requires these, which neither the case nor the [goaml] profile gives:", missing)
    refuse("the filing does not fit the goAML schema:", schema_faults(schema, root) + _code_faults(root, profile))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'.encode()


def _reason(report: Report, schema: Any) -> str:
    """Where the default narrative is too long, it loses its timeline: the filing lists each payment anyway."""
    declared = schema.find("report/reason")
    limit, text = declared is not None and declared.type.max_length, report.text
    steps = [link for link in report.links if (link.fact, link.origin) == ("amount", "own")]
    if limit and len(text) > limit and steps and report.author == "template":
        text = text[: text.rfind("\n\n", 0, steps[0].start)] + text[text.find("\n\n", steps[-1].end) :]
    if limit and len(text) > limit:
        raise InputError(f"the narrative has {len(text):,} characters, and this goAML schema takes {limit:,}")
    return text


def _merge(base: Any, changes: Any) -> Any:
    if isinstance(base, list) and isinstance(changes, Mapping):
        return [_merge(item, changes) for item in base]
    if isinstance(base, Mapping) and isinstance(changes, list):
        return [_merge(base, item) for item in changes]
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return base if changes is None else changes
    return {name: _merge(base.get(name), changes.get(name)) for name in {*base, *changes}}


def _transaction(row: Payment, evidence: Evidence, filer: Filer, profile: GoamlProfile) -> Tree:
    rate = rate_for(row, profile.currency, profile.rates, "goaml")
    foreign = {"foreign_currency_code": row.currency, "foreign_amount": row.amount, "foreign_exchange_rate": rate}
    transaction = {
        "transactionnumber": row.transaction_id,
        "transaction_description": f"Payment from account {row.payer_account} to account {row.payee_account}",
        "date_transaction": row.timestamp.replace(microsecond=0),
        "amount_local": row.amount if row.currency == profile.currency else rounded(row.amount * rate, 2),
    }
    for side, party in (("from", payer(row)), ("to", payee(row))):
        mine = party in evidence.own.accounts
        given = profile.accounts.get(party[1], {}) if mine else {}
        account = _account(party, row.currency, evidence, given)
        account = _merge(account, profile.banks.get(party[0]))
        account = _merge(account, given)
        country = account.get("institution_country") or (filer.address.country if party[0] == filer.bank else None)
        transaction[f"t_{side}_my_client" if mine else f"t_{side}"] = {
            f"{side}_foreign_currency": None if row.currency == profile.currency else foreign,
            f"{side}_account": account,
            f"{side}_country": country,
        }
    return transaction


def _account(party: Party, currency: str, evidence: Evidence, given: Tree) -> Tree:
    books = evidence.own if party[0] == evidence.own.bank else evidence.peers.get(party[0])
    account: dict[str, Any] = {"institution_name": evidence.bank_name(party[0]), "account": party[1]}
    if party in evidence.own.accounts:
        account["currency_code"] = currency
    if books and (holders := books.holders.get(party)):
        names = listed([holder.name for holder in holders if holder.name])
        account |= {"account_name": names, "opened": books.opened(party), **_holders(holders, given)}
    return account


def _holders(holders: Sequence[Customer], given: Tree) -> Tree:
    """People are signatories. An account has room for one company, so any others are related entities."""
    number, each = holders[0].account, given.get("holders", {})
    if not isinstance(each, Mapping) or each.keys() - {holder.name for holder in holders}:
        raise InputError(f"[goaml.accounts.{number}.holders] must hold tables named after that account's holders")
    people, companies = [], []
    for holder in holders:
        if holder.kind == "company":
            entity = {"name": holder.name, "business": holder.occupation, "tax_number": holder.tax_id}
            companies.append(_merge(entity | {"addresses": _addresses(holder)}, each.get(holder.name)))
        elif holder.given_name and holder.family_name:
            people.append(_merge({"t_person": _person(holder)}, each.get(holder.name)))
    shared = given.get("signatory", {})
    if len(people) > 1 and (not isinstance(shared, Mapping) or "t_person" in shared):
        raise InputError(
            f'account {number} is held jointly: give each person\'s details in [goaml.accounts.{number}.holders."NAME"]'
        )
    related = [{"entity": company} for company in companies[1:]]
    return {
        "signatory": people if len(people) > 1 else next(iter(people), None),
        "t_entity": next(iter(companies), None),
        "related_entities": {"account_related_entity": related} if related else None,
    }


def _person(holder: Customer) -> Tree:
    return {
        "first_name": holder.given_name,
        "last_name": holder.family_name,
        "birthdate": holder.birth_date,
        "residence": holder.country,
        "addresses": _addresses(holder),
        "occupation": holder.occupation,
        "tax_number": holder.tax_id,
    }


def _addresses(holder: Customer) -> Tree | None:
    place = {"address": holder.street, "city": holder.city, "zip": holder.postal_code, "state": holder.region}
    return {"address": place | {"country_code": holder.country}} if holder.street and holder.city else None


class _Builder:
    """`defaults` fill, by name, any required element that has no value of its own."""

    def __init__(self, defaults: Tree) -> None:
        self._defaults = defaults

    def element(self, declared: Any, value: Any, path: str) -> tuple[Element, list[str]]:
        element = Element(declared.name)
        if declared.type.has_simple_content():
            element.text = _spell(value, declared.type)
            return element, []
        if not isinstance(value, Mapping):
            return element, [f"{path} (a table of elements, not one value)"]
        if "account" in value and not isinstance(value["account"], Mapping):
            path = f"{path}[{value['account']}]"
        children, missing = self._particle(declared.type.content, value, path)
        element.extend(children)
        return element, missing

    def _particle(self, particle: Any, data: Tree, path: str) -> tuple[list[Element], list[str]]:
        """The elements for a part of a content model, and the paths of the required values that are missing."""
        if not particle.min_occurs and not self._has_data(particle, data):
            return [], []
        if hasattr(particle, "model"):
            if particle.model == "choice":
                branches = [branch for branch in particle if self._has_data(branch, data)] or list(particle)
                options = [self._particle(branch, data, path) for branch in branches]
                return min(options, key=lambda option: bool(option[1]), default=([], []))
            built = [self._particle(child, data, path) for child in particle]
            return [node for nodes, _ in built for node in nodes], [gap for _, gaps in built for gap in gaps]
        name = particle.local_name
        path = f"{path}/{name}".lstrip("/")
        value = _merge(self._defaults.get(name), data.get(name))
        if value is None:
            return [], [path]
        made = [self.element(particle, item, path) for item in (value if isinstance(value, list) else [value])]
        return [element for element, _ in made], [gap for _, gaps in made for gap in gaps]

    def _has_data(self, particle: Any, data: Tree) -> bool:
        leaves = particle.iter_elements() if hasattr(particle, "model") else [particle]
        return any(data.get(leaf.local_name) is not None for leaf in leaves)


def _spell(value: Any, declared: Any) -> str:
    if isinstance(value, bool):
        return f"{value}".lower()
    if isinstance(value, date):
        return (value if isinstance(value, datetime) else datetime.combine(value, time.min)).isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    text = "\n".join(map(one_line, f"{value}".split("\n")))
    patterns = getattr(declared, "patterns", None)
    # Many units take only plain Latin letters in names. The narrative keeps the true spelling.
    if patterns and not declared.is_valid(text) and any("a-zA-Z0-9 " in pattern for pattern in patterns.regexps):
        return one_line(re.sub(r"[^A-Za-z0-9 .'-]", " ", anyascii(text).replace("&", " and ")))
    return text


def _code_faults(root: Element, profile: GoamlProfile) -> list[str]:
    """Check against a unit's current code lists, which change more often than its schema."""
    code_lists = read_toml(profile.code_lists) if profile.code_lists else {}
    for name, codes in code_lists.items():
        if not isinstance(codes, list):
            raise InputError(f"{profile.code_lists}: {name} must be a list of codes")
    return [
        f"{name}: '{element.text}' is not in the code list"
        for element in root.iter()
        if (name := element.tag.rpartition("}")[2]) in code_lists and element.text not in [*map(str, code_lists[name])]
    ]
