"""Find money-laundering rings that cross between banks, without sharing ledgers."""
