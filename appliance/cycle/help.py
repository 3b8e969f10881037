"""A call for a person, and what to tell them."""

from datetime import datetime, timezone
from enum import Enum
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, computed_field

from appliance.plan import Reason


class Call(str, Enum):
    """Why a person is wanted, when it is not for lack of a plan."""

    BUTTON_PRESSED = "button_pressed"
    PERSON_CALLED = "person_called"
    REPEATED_MISSES = "repeated_misses"
    CAMERA_MOVED = "camera_moved"


# What is wrong, and what to do.
_ADVICE: dict[Reason | Call, tuple[str, str]] = {
    Reason.TOO_LITTLE_DEPTH: (
        "The camera cannot see the table.",
        "Wipe the lens, and take away whatever covers it or shines into it.",
    ),
    Reason.NO_GOOD_GRASP: (
        "Nothing on the table can be picked up safely.",
        "Move the objects apart, and take away any that do not belong.",
    ),
    Reason.NOWHERE_TO_PLACE: (
        "There is nowhere to put the object down.",
        "Take away finished objects, or put out something to place on.",
    ),
    Reason.OUT_OF_REACH: (
        "The arm cannot reach what is left.",
        "Move the objects towards the middle of the table, away from walls.",
    ),
    Reason.TOO_FEW_OBJECTS: (
        "There are too few blocks for the tower.",
        "Put out more, apart from each other.",
    ),
    Call.REPEATED_MISSES: (
        "Several attempts in a row have failed.",
        "Check the gripper's pads, move the objects apart, and take away any that do not belong.",
    ),
    Call.CAMERA_MOVED: (
        "The camera or the table has moved since the calibration.",
        "Take away any tray or sheet. Otherwise tighten the camera's bracket, and have the cell calibrated.",
    ),
    Call.BUTTON_PRESSED: ("Somebody pressed the help button.", "See what is needed at the cell."),
    Call.PERSON_CALLED: ("The cell controller asked for a person.", "See what is needed at the cell."),
}


class HelpRequest(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    id: str = Field(default_factory=lambda: uuid4().hex)
    reason: Reason | Call
    note: str = Field(default="", description="The caller's own words.")
    request_id: str | None = Field(default=None, description="Of the cycle that found no plan.")
    opened: datetime = Field(default_factory=lambda: datetime.now(timezone.utc))
    attended: bool = Field(default=False, description="Whether a person has said that they are there.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def problem(self) -> str:
        return _ADVICE[self.reason][0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def remedy(self) -> str:
        return _ADVICE[self.reason][1]
