"""A person at a phone's screen, in Chromium."""

from tests.clinic.staff import PASSWORD, picture

PATIENCE = 60_000
QUICKLY = 100  # or every step waits out the pause that guards against a double tap
SCREEN = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


class Phone:
    def __init__(self, page, checks_pictures=False):
        self.page, self.checks_pictures = page, checks_pictures
        self._devtools = page.context.new_cdp_session(page)
        self._devtools.send("Animation.enable")
        self._animates(QUICKLY)

    def _animates(self, rate):
        self._devtools.send("Animation.setPlaybackRate", {"playbackRate": rate})

    def sees(self, text):
        self.page.get_by_text(text).locator("visible=true").first.wait_for(timeout=PATIENCE)
        self.page.wait_for_load_state()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if self.checks_pictures:
            self.page.evaluate("Promise.all([...document.images].map(image => image.decode()))")

    def taps(self, name):
        self.page.get_by_role("button", name=name).or_(self.page.get_by_role("link", name=name)).first.tap()

    def double_taps(self, name, landing_on):
        """The second tap falls on a button that the first has brought up, and must not reach it."""
        first, second = (self.page.get_by_role("button", name=text).first for text in (name, landing_on))
        first.tap(trial=True)
        self._animates(0)
        first.tap()
        second.scroll_into_view_if_needed()
        second.evaluate("button => void (button.onclick = () => button.remove())")
        box = second.bounding_box()
        self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert second.is_visible()
        second.evaluate("button => button.onclick = null")
        self._animates(QUICKLY)

    def answers(self, question, answer):
        self.page.get_by_role("group", name=question).get_by_label(answer, exact=True).check()

    def signs_in(self, name):
        self.page.get_by_label("Account name").fill(name)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.taps("Sign in")

    def photographs(self, button, kind):
        self.sees(button)
        self.page.get_by_label(button).set_input_files(
            {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": picture(kind)}
        )

    def drags(self, corner, across, down):
        self.page.locator(".crop img").evaluate("image => image.decode()")
        self.page.get_by_label(f"Move the {corner} corner").hover()
        frame = self.page.locator(".crop").bounding_box()  # only now, since hovering may scroll
        self.page.mouse.down()
        self.page.mouse.move(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"], steps=3)
        self.page.mouse.up()
