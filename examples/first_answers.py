"""`make try`: the shipped model on a few sentences."""

import cadan_tf

PAIRS = [
    ("The invoice has not been paid.", "The invoice was paid."),
    ("The room was spotless, but the breakfast was awful.", "The room was clean."),
    ("Maria took the train to work.", "Maria was late for work."),
    ("The bank lent the farmer money.", "The farmer lent the bank money."),
    ("The parcel weighs 12 kg.", "The parcel weighs more than ten kg."),
]

for (premise, hypothesis), answer in zip(PAIRS, cadan_tf.load().predict(PAIRS), strict=True):
    label = answer["label"]
    print(f"{premise}\n  {hypothesis:40} {label} ({answer['probabilities'][label]:.0%})")
