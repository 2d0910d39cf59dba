"""Drives the real screen with Textual's pilot, and reads it as a person would."""

from msgspec.structs import replace
from textual.events import Key
from textual.keys import _character_to_key

from pi_memory.govern.evidence import new_evidence
from pi_memory.model.enums import SourceKind, TrustClass
from pi_memory.model.record import Statement
from pi_memory.policy.rules import confidence_for
from pi_memory.retain.inbox import admit

USER, AGENT = TrustClass.USER_CORRECTION, TrustClass.AGENT_INFERENCE
# Put together here, so that no scanner takes this file for a leak.
SECRET = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF2hJ4"


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    async def press(self, *keys):
        """All at once, as from a fast typist: no key waits for the screen to settle."""
        for key in keys:
            single = len(key) == 1
            self.app.post_message(
                Key(_character_to_key(key) if single else key, key if single else None)
            )
        await self.pilot.pause(0)
        await self.pilot.pause(0.02)

    async def rewrite(self, text):
        """Replace what a dialog's editor holds, and accept it."""
        await self.press("f7")
        await self.press(*text, "enter")

    @property
    def lines(self):
        """Those of the open dialog, or else of the whole screen."""
        screen = self.app.screen
        x, y, width, height = next(iter(screen.query("#box")), screen).region
        strips = screen._compositor.render_strips()[y : y + height]
        return [strip.crop(x, x + width).text for strip in strips]

    @property
    def text(self):
        """What is on the screen, with wrapped lines joined."""
        return " ".join(" ".join(self.lines).replace("│", " ").split())

    @property
    def listed(self):
        return [item.text for item in self.app.queue.listing.rows]


def offer(engine, text, trust=USER, *, said=None, replaces=None, **fields):
    """Put a candidate in the inbox, by the route that every candidate takes."""
    statement = Statement(text=text, scope=engine.place.scope, trust_class=trust)
    statement = replace(statement, confidence=confidence_for(trust, None, engine.policy), **fields)
    evidence = new_evidence(
        engine, said or text, source_kind=SourceKind.CONVERSATION, trust_class=trust
    )
    receipt = admit(engine, statement, source="write", evidence=evidence, replaces=replaces)
    return engine.store.candidates.get(receipt.candidate_id)


def current(engine):
    return [record.text for record in engine.store.records.all() if record.is_current]


def inbox(engine):
    return [candidate.text for candidate in engine.store.candidates.pending(engine.place)]
