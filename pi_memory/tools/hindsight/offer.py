"""Which of Hindsight's tools an agent is offered."""

from pi_memory.engine import Engine
from pi_memory.hindsight.live import connection_if_on
from pi_memory.tools.tool import Tool


def hindsight_tools(engine: Engine) -> list[Tool]:
    """None until Hindsight is set up, and then the groups that the setting `tools` names."""
    connection = connection_if_on(engine)
    if connection is None:
        return []
    from pi_memory.tools.hindsight.surface import SURFACE

    return [tool for tool in SURFACE.values() if connection.settings.offers(tool.group)]
