"""The page's one-click examples. They hold no answers: the page shows only the model's."""

from html import escape

from export.drawing.page import assets

# Two are meant for each label.
EXAMPLES = {
    "Invoice": ("The invoice has not been paid yet.", "The invoice was paid."),
    "Puppy": ("A puppy is asleep on the sofa.", "An animal is sleeping."),
    "Train": ("Maria took the train to work.", "Maria was late for work."),
    "Shop": ("The shop is closed on Sundays.", "The shop is open every day."),
    "Groceries": ("Tom bought apples and milk.", "Tom bought some fruit."),
    "Dinner": ("A man is cooking dinner.", "He is cooking for his family."),
}
# One claim that two photos answer differently, and one that its premise leaves to the photo.
PHOTO_EXAMPLES = {
    "Cat": ("", "A cat is looking at the camera."),
    "Coffee": ("", "A cat is looking at the camera."),
    "Rocket": ("We took this photo on our trip.", "A rocket stands on a launch pad."),
}
CREDITS = "Photos: Stefan van der Walt and Rachel Michetti (CC0), SpaceX (public domain)."


def buttons(with_photos: bool) -> str:
    """A button for each example. A photo is in its button, so it needs no route of its own."""
    html = "".join(_button(name, *pair) for name, pair in EXAMPLES.items())
    if with_photos:
        photos = "".join(
            _button(_photo(name) + name, *pair) for name, pair in PHOTO_EXAMPLES.items()
        )
        html = f"{photos}{html}<small>{CREDITS}</small>"
    return (
        f'<div id="examples" role="group" aria-label="Examples"><p>Try an example</p>{html}</div>'
    )


def _button(content: str, premise: str, hypothesis: str) -> str:
    return (
        f'<button type="button" data-premise="{escape(premise)}" '
        f'data-hypothesis="{escape(hypothesis)}">{content}</button>'
    )


def _photo(name: str) -> str:
    jpeg = assets.read_bytes(f"photos/{name.lower()}.jpg")
    return f'<img src="{assets.jpeg_url(jpeg)}" alt="">'
