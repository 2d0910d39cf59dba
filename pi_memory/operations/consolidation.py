"""`learn` for one running conversation, through that conversation's own model."""

from pi_memory.engine import Engine
from pi_memory.model.errors import ModelUnavailable, PiMemoryError
from pi_memory.operations.controls import require_agent_may
from pi_memory.operations.learn import Complete, Learned, Reader, learn
from pi_memory.retain import conversation


def consolidate(engine: Engine, complete: Complete) -> Learned:
    require_agent_may(engine, write=True)

    def ask(instructions: str, material: str) -> str:
        try:
            return complete(instructions, material)
        except PiMemoryError as error:
            # A provider's message may quote the request, so it is not passed on to any log.
            raise ModelUnavailable("The model could not be asked.") from error

    reader = Reader("this conversation's model", ask)
    return learn(engine, reader, only=conversation.current(engine).id, apply=True)
