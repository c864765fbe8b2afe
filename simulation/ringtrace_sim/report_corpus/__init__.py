"""Generated cases, fictional holders and filers, and a corpus of past reports to train and judge LoKI on."""
