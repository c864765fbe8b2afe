"""One spelling for each bank and account of a pooled ledger.

There is no charter to go by and no peer to agree with, so the ledger's own commonest spelling wins, and results name
accounts as their user does.
"""

from collections import Counter, defaultdict
from collections.abc import Collection

import polars as pl

from ringtrace.ledger import iban
from ringtrace.ledger.accounts import account_key, both_ends, refuse_case_sensitive, respell_accounts
from ringtrace.ledger.banks import apply_directory, code_key, is_code


def unify_banks(payments: pl.LazyFrame, banks: Collection[str]) -> tuple[pl.LazyFrame, set[str]]:
    """Case, spaces and the XXX of a head office's BIC make no other bank."""
    spellings = defaultdict(list)
    for bank in sorted(banks):
        spellings[code_key(bank) if is_code(bank) else "".join(bank.casefold().split())].append(bank)
    if len(spellings) == len(banks):
        return payments, set(banks)
    uses = Counter(dict(both_ends(payments).group_by("bank").len().collect().rows()))
    agreed = {bank: max(group, key=uses.__getitem__) for group in spellings.values() for bank in group}
    return payments.with_columns(pl.col("payer_bank", "payee_bank").replace(agreed)), set(agreed.values())


def unify_accounts(payments: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """Case and spaces make no other account."""
    spellings = both_ends(payments).group_by("bank", "id").len().with_columns(key=account_key(pl.col("id"))).collect()
    refuse_case_sensitive(spellings.select("bank", "id"), name)
    agreed = pl.when(iban.is_iban(pl.col("key"))).then("key").otherwise(pl.col("id").first().over("bank", "key"))
    ranked = spellings.sort("len", "id", descending=[True, False]).with_columns(member="bank", agreed=agreed)
    return respell_accounts(payments, ranked)


def unify_branches(payments: pl.LazyFrame, banks: Collection[str]) -> pl.LazyFrame:
    """A BIC with a branch belongs to the 8-character BIC, if the ledger has that too."""
    bics = {code_key(bank): bank for bank in banks if iban.is_bic(code_key(bank))}
    head_offices = {bic[:8]: bics[bic[:8]] for bic in bics if len(bic) == 11 and bic[:8] in bics}
    return apply_directory(payments, head_offices) if head_offices else payments


def unify_ibans(payments: pl.LazyFrame, members: Collection[str]) -> pl.LazyFrame:
    """An IBAN is one account whichever code stands beside it, and also where it is written as code and number."""
    longest = pl.max_horizontal(pl.col("payer_account", "payee_account").str.len_bytes().max())
    if (payments.select(longest).collect().item() or 0) < iban.SHORTEST:
        return payments
    accounts = both_ends(payments).unique().with_columns(inside=iban.bank_inside(pl.col("id"))).collect()
    ibans = accounts.drop_nulls("inside")
    if ibans.is_empty():
        return payments

    codes = {bank: code_key(bank) for bank in accounts["bank"].unique() if is_code(bank) and bank not in members}

    # Of the ways in which the ledger calls the bank inside an IBAN, a name beats a BIC, and a BIC a national code.
    callings: dict[str, list[str]] = defaultdict(list)
    for inside, bank in ibans.group_by("inside", "bank").len().sort("len", "bank").drop("len").reverse().rows():
        callings[inside].append(bank)
    homes = {
        inside: max(banks, key=lambda bank: (bank not in codes, iban.is_bic(code_key(bank))))
        for inside, banks in callings.items()
    }
    coded = pl.col("bank").is_in(list(codes))
    ibans = ibans.with_columns(
        member=pl.when(coded).then(pl.col("inside").replace(homes)).otherwise("bank"), agreed="id"
    )

    # A plain number is one of those IBANs if it stands under the IBAN's code, or under a bank with no other code.
    known = ibans.select(
        "member", "agreed", "inside", number=iban.number_inside(pl.col("id")).str.strip_chars_start("0")
    )
    sole = known.filter(pl.col("inside").n_unique().over("member") == 1)
    under = pl.concat(
        [
            known.with_columns(under="inside"),
            known.with_columns(under=pl.col("inside").str.slice(2)),
            sole.with_columns(under=pl.col("member").replace(codes)),
        ]
    ).unique()
    numbers = accounts.filter(pl.col("inside").is_null()).select(
        "bank", "id", under=pl.col("bank").replace(codes), number=pl.col("id").str.strip_chars_start("0")
    )
    found = numbers.join(under.filter(pl.len().over("under", "number") == 1), on=["under", "number"])
    # The bank's other numbers follow its IBANs to the bank's name, keeping the code that tells them apart.
    moved = {inside[2:]: home for inside, home in homes.items()} | homes
    rest = numbers.join(found, on=["bank", "id"], how="anti").filter(coded)
    rest = rest.with_columns(member=pl.col("under").replace_strict(moved, default=None)).filter(
        pl.col("member") != pl.col("bank")
    )
    rest = rest.with_columns(agreed=pl.format("{}/{}", "under", "id"))
    changes = pl.concat(table.select("bank", "id", "member", "agreed") for table in (ibans, found, rest))
    return respell_accounts(payments, changes)
