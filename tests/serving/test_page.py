"""The server's page and the HTML file, in a real browser."""

import base64
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from export.drawing import page
from export.drawing.explanation import Explanation, Sentence
from export.predicting.questions import Question, explain
from tests.serving.stand_in import CAT, MODEL

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
MARKUP = "<img src=x onerror=alert(1)> </textarea><script>alert(2)</script> &amp;"
DROP = """bytes => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
PASTE = """(field, [bytes, text]) => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
  if (text) clipboardData.setData("text/plain", text);
  const paste = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
  return field.dispatchEvent(paste) ? "left to the browser" : "taken";
}"""
LOWEST_CONTRAST = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (paint.fillStyle of layers) paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const written = [...document.body.querySelectorAll("*")].filter((element) =>
    element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()));
  return Math.min(...written.map((element) => {
    const ratio = luminance(behind(element)) / luminance([getComputedStyle(element).color]);
    return Math.max(ratio, 1 / ratio);
  }));
}"""
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
on_a_phone = pytest.mark.parametrize("tab", [PHONE], ids=["phone"], indirect=True)

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def tab(request, browser, server):
    """A tab that fails its test on a dialog, a script error, or a request to anywhere else."""
    tab = browser.new_page(**getattr(request, "param", {}))
    faults, urls = [], []
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    tab.on("request", lambda request: urls.append(request.url))
    yield tab
    tab.close()
    assert faults == []
    assert all(url.startswith((server.page, "blob:", "data:", "file:")) for url in urls)


def ask(tab, premise, hypothesis):
    tab.get_by_label("Premise").fill(premise)
    tab.get_by_label("Hypothesis").fill(hypothesis)
    tab.get_by_label("Hypothesis").press("Enter")


def open_for_real_photos(tab, server):
    """The page of a model with SigLIP, whose questions go to the stand-in."""
    html = page.form("m", 1, True, encoder="siglip")
    tab.route(server.page, lambda route: route.fulfill(body=html, content_type="text/html"))
    tab.route("**/explain", answer)
    tab.goto(server.page)


def answer(route):
    asked = route.request.post_data_json
    image = base64.b64decode(asked["image"]["b64"]) if asked["image"] else b""
    explained = explain(MODEL, Question(asked["premise"], asked["hypothesis"], image))
    route.fulfill(body=page.figure(explained))


def test_typing_dropping_and_removing_a_photo(tab, server, predictor, photo, folder):
    pair = "A dog is in the park.", "It is raining."
    seeing, blind = (answer["label"] for answer in predictor.predict(*pair, [photo, None]))
    tab.goto(server.page)
    ask(tab, *pair)
    expect(tab.locator(".label")).to_have_text([blind])

    tab.evaluate(DROP, list(photo))
    expect(tab.locator(".label")).to_have_text([seeing, blind])
    expect(tab.locator("img:visible")).to_have_js_property("naturalWidth", 96)
    expect(tab.locator(".panel h2")).to_have_text(["Image attention", "Sentence attention"])

    tab.get_by_label("Photo", exact=True).set_input_files("bad.png")
    expect(tab.get_by_role("alert")).to_contain_text("The image")
    expect(tab.locator(".label")).to_have_count(0)

    tab.get_by_label("Remove the photo").click()
    expect(tab.locator(".label")).to_have_text([blind])
    expect(tab.get_by_role("alert")).to_be_hidden()
    expect(tab.get_by_label("Photo", exact=True)).to_be_focused()


def test_an_answer_never_stands_beside_other_inputs(tab, server, photo):
    label, alert = tab.locator(".label"), tab.get_by_role("alert")
    tab.goto(server.page)
    ask(tab, "A dog.", "It rains.")
    expect(label).to_have_count(1)
    tab.get_by_label("Hypothesis").press("x")
    assert label.count() == 0

    ask(tab, "A dog.", " \N{ZERO WIDTH SPACE}")
    expect(alert).to_have_text("Type a hypothesis.")
    ask(tab, " ", "It rains.")
    expect(alert).to_have_text("Type a premise, or add a photo.")
    tab.evaluate(DROP, list(photo))
    expect(tab.locator(".answer h2")).to_have_text(["From the photo"])
    expect(tab.locator("#result dt")).to_have_text(["Hypothesis"])
    tab.get_by_label("Remove the photo").click()
    assert label.count() == 0

    tab.reload()
    expect(tab.get_by_label("Hypothesis")).to_have_value("It rains.")


def test_wrong_files_are_named_and_pasted_text_is_kept(tab, server, photo):
    tab.goto(server.page)
    for content, problem in ((b"Some notes", "is not a photo"), (b"", "is empty")):
        file = {"name": "<b>.txt", "mimeType": "text/plain", "buffer": content}
        tab.get_by_label("Photo", exact=True).set_input_files(file)
        expect(tab.get_by_role("alert")).to_contain_text(f"“<b>.txt” {problem}")
    premise = tab.get_by_label("Premise")
    assert premise.evaluate(PASTE, [list(photo), "A dog."]) == "left to the browser"
    assert premise.evaluate(PASTE, [list(photo), ""]) == "taken"
    expect(tab.get_by_alt_text("The chosen photo")).to_be_visible()


def test_a_silent_server_and_one_that_wants_a_key(tab, server):
    alert, key = tab.get_by_role("alert"), tab.get_by_label("API key")
    tab.clock.install()
    tab.goto(server.page)
    held = []
    tab.route("**/explain", lambda route: held.append(route))
    with tab.expect_event("requestfailed"):  # An edit withdraws the question.
        with tab.expect_request("**/explain"):
            ask(tab, "A dog.", "It rains.")
        expect(tab.get_by_role("status")).to_have_text("Working…")
        ask(tab, "A cat.", "It rains.")
    tab.clock.fast_forward(61_000)
    expect(alert).to_contain_text("no answer in 60 seconds")
    expect(key).to_be_hidden()
    for route in held:
        route.abort()

    def guard(route):
        let_in = route.request.headers.get("authorization") == "Bearer right"
        return route.continue_() if let_in else route.fulfill(status=401)

    tab.route("**/explain", guard)
    tab.get_by_role("button", name="Explain").click()
    for typed, problem in (("wrong", "needs an API key"), ("right", "refused this API key")):
        expect(alert).to_contain_text(problem)
        expect(key).to_be_focused()
        key.fill(typed)
        key.press("Enter")
    expect(tab.locator(".label")).to_have_count(1)


def test_meanings_and_examples_are_for_the_three_labels_only():
    assert '<button type="button" data-premise' in page.form("m", 1, False)
    other = page.form("m", 1, False, labels=["same", "different"])
    assert "data-premise" not in other
    assert 'id="meanings"' not in other


def test_photo_examples_are_for_encoders_of_real_photos_only():
    assert "CC0" in page.form("m", 1, True, encoder="resnet50")
    for html in (page.form("m", 1, False), page.form("m", 1, True, encoder="tiny")):
        assert "CC0" not in html
        assert "data:image/jpeg" not in html


@on_a_phone
def test_two_photos_give_one_claim_two_answers(tab, server):
    label, marked = tab.locator(".label"), tab.locator("[data-mark]")
    open_for_real_photos(tab, server)
    for name, verdict, mark in (("Cat", "entailment", "✓"), ("Coffee", "contradiction", "✗")):
        tab.get_by_role("button", name=name).tap()
        expect(label).to_have_text([verdict])
        expect(marked).to_have_text(["cat", "looking"])
        assert mark in marked.first.evaluate("w => getComputedStyle(w, ':after').content")
        expect(marked.last).to_be_in_viewport(ratio=1)
        expect(label).to_be_in_viewport(ratio=1)
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            assert tab.evaluate(LOWEST_CONTRAST) >= 4.5
    expect(tab.get_by_alt_text("The chosen photo")).to_have_js_property("naturalWidth", 450)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360

    ask(tab, "It is noon.", "A cat.")
    expect(label).to_have_text(["contradiction", "neutral"])
    expect(tab.get_by_role("heading", name="Word attention")).to_be_hidden()
    tab.get_by_text("Attention in the text").tap()
    expect(tab.get_by_role("heading", name="Word attention")).to_be_visible()

    tab.get_by_role("button", name="Invoice").tap()
    expect(tab.locator(".answer h2")).to_have_text(["Answer"])
    assert tab.locator(".support").count() == 0


def test_only_the_first_photo_waits_for_a_download(tab, server):
    tab.clock.install()
    open_for_real_photos(tab, server)
    held = []
    tab.route("**/explain", lambda route: held.append(route))

    def wait_on(example, minutes):
        with tab.expect_request("**/explain"):
            tab.get_by_role("button", name=example).click()
        tab.clock.fast_forward(minutes * 60_000)

    wait_on("Cat", minutes=10)
    expect(tab.get_by_role("status")).to_contain_text("800 MB")
    answer(held.pop())
    expect(tab.locator(".label")).to_have_text(["entailment"])
    wait_on("Coffee", minutes=2)
    expect(tab.get_by_role("alert")).to_contain_text("no answer in 60 seconds")
    held.pop().abort()


@pytest.mark.parametrize("premise", ["", "It is noon."])
def test_the_support_fits_a_notebook_frame(tab, premise):
    tab.set_content(page.fragment(explain(MODEL, Question(premise, "A cat is looking.", CAT))))
    inside = tab.frame_locator("iframe")
    expect(inside.locator("[data-mark]")).to_have_count(2)
    assert inside.locator("html").evaluate("root => root.scrollHeight <= innerHeight")


@on_a_phone
def test_a_newcomer_on_a_phone(tab, server, photo):
    tab.goto(server.page)
    expect(tab.locator("#meanings dt")).to_have_text(["entailment", "neutral", "contradiction"])
    tab.get_by_role("button", name="Invoice").tap()
    expect(tab.get_by_label("Hypothesis")).to_have_value("The invoice was paid.")
    expect(tab.locator(".verdict")).to_be_in_viewport(ratio=1)
    expect(tab.locator(".note")).to_contain_text("“invoice”")
    assert "%" in tab.locator(".word").first.evaluate("w => getComputedStyle(w, ':after').content")

    emoji = ["👍🏽", "🇬🇧", "🇫🇷", "👨\u200d👩\u200d👧", "❤\ufe0f"]
    ask(tab, "A dog.", "".join(emoji))
    tab.evaluate(DROP, list(photo))
    expect(tab.locator(".label")).to_have_count(2)
    expect(tab.locator("[data-side=hypothesis]").first.locator(".word")).to_have_text(emoji)
    expect(tab.locator(".label").first).to_be_in_viewport()
    expect(tab.locator("img:visible")).to_have_count(1)
    button = tab.get_by_label("Remove the photo").bounding_box()
    assert min(button["width"], button["height"]) >= 44
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        assert tab.evaluate(LOWEST_CONTRAST) >= 4.5


@on_a_phone
def test_markup_stays_text_and_long_text_fits_a_phone(tab, server):
    tab.goto(server.page)
    ask(tab, "x" * 200 + " dog" * 300, MARKUP)
    hypothesis = tab.locator("[data-side=hypothesis]").first
    expect(hypothesis).to_contain_text("<")
    assert MARKUP.replace(" ", "").startswith("".join(hypothesis.inner_text().split())[:20])
    expect(tab.locator("#result img, #result script")).to_have_count(0)
    expect(tab.locator("dd .unknown").first).to_contain_text("xxx")
    expect(tab.locator("dd s").first).to_have_text("dog")
    expect(tab.locator(".note").first).to_contain_text("cadan check")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_file_stands_alone_in_light_and_dark(tab, predictor, photo, folder):
    predictor.explain("A dog.", MARKUP, photo, out="figure.html")
    tab.goto((folder / "figure.html").as_uri())
    expect(tab.get_by_alt_text("The photo")).to_have_js_property("naturalWidth", 96)
    expect(tab.locator(".card")).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.emulate_media(color_scheme="dark")
    expect(tab.locator(".card")).not_to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_fragment_fits_its_frame_and_leaves_the_notebook_alone(tab):
    maps = {name: [0.5, 0.5] for name in ("word", "sentence", "third", "fourth")}
    words = Sentence(['"></iframe>', "&amp;"], [True, True], 2, maps)
    answer = {"label": '"><b>', "probabilities": {'"><b>': 0.9, "no": 0.1}}
    tab.set_content(f"<p>A cell</p>{page.fragment(Explanation(answer, words, words))}")
    expect(tab.locator("body *")).to_have_count(2)
    expect(tab.locator("body")).to_have_css("margin", "8px")
    inside = tab.frame_locator("iframe[sandbox='']")
    expect(inside.locator(".label")).to_have_text('"><b>')
    assert inside.locator("html").evaluate("root => root.scrollHeight <= innerHeight")
    for scheme in ("light", "dark"):  # Here every hue appears at its strongest.
        tab.emulate_media(color_scheme=scheme)
        assert inside.locator("html").evaluate(LOWEST_CONTRAST) >= 4.5
