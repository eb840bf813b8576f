"""One-sentence texts on two topics, for tests of rating and ranking."""

SPORTS_TEXTS = [
    "The striker scored twice as the home side won the cup final.",
    "A late penalty gave the champions victory in the league match.",
    "The coach praised his goalkeeper after the team reached the semifinal.",
]
FINANCE_TEXTS = [
    "The central bank raised interest rates to slow inflation.",
    "Shares fell after the retailer warned of lower quarterly profits.",
    "Investors sold bonds as the currency weakened against the dollar.",
]
UNRATED_SPORTS_TEXT = "An injured midfielder will miss the rest of the tournament."
UNRATED_FINANCE_TEXT = "The lender reported higher earnings and lifted its dividend."
