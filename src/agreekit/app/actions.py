"""What a click or a changed field does to a tab."""

from collections.abc import Mapping
from typing import Any

from agreekit.app.tab import Tab
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import split
from agreekit.reading.layout import OPTIONS


def act(tab: Tab, action: Mapping[str, Any]) -> None:
    """A field names what it sets. A button only has an id, and does nothing once it has left the view."""
    tab.problem, text = None, str(action.get("value", "")).strip()
    try:
        match action.get("sets"):
            case ["option", name, variable]:
                tab.choose(tab.choices.with_option(name, _option_value(name, str(action["value"])), variable))
            case ["sheet"]:
                tab.choose(tab.choices.with_option("sheet", [action["value"]] if text else None))
            case ["role", column, detected]:
                tab.choose(tab.choices.with_role(column, text, detected.get(text, [])))
            case ["setting", scope, name]:
                tab.choose(tab.choices.with_setting(scope, name, str(action["value"]) if text else ""))
            case ["variable"]:
                tab.choose(tab.choices.opening(str(action["value"])))
            case None if action.get("button") in tab.buttons:
                tab.buttons[action["button"]]()
    except AgreementError as error:
        tab.problem = error


def _option_value(name: str, text: str) -> Any:
    match OPTIONS[name].form:
        case "names" | "labels" | "pairs":
            return split(text)
        case "conditions":
            return [condition.strip() for condition in text.split(";") if condition.strip()]
        case "flag" | "switch":
            return {"yes": True, "no": False}.get(text, "")
        case "number" if text.strip().isdecimal():
            return int(text)
    # A space may be the delimiter.
    return text.strip() or text
