"""The devices' tables of cell.toml."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from appliance.geometry import Transform
from appliance.settings import Length, Pose, Position, Settings

Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=255)]
Timeout = Annotated[float, Field(ge=0.1, le=30)]
_STEEP = 0.6  # the sine of the closing axis's slope, beyond which an object would not slide away


class ArmSettings(Settings):
    address: str | None = Field(default=None, pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")
    watchdog_s: Timeout = 0.25  # the controller stops the arm after this long without a word from us
    timeout_s: Timeout = 1.0  # we give up after this long without a word from the controller
    payload_kg: float = Field(default=1.2, gt=0, le=5)  # gripper, camera and bracket
    payload_centre: Position = (0.0, 0.0, 0.058)  # in the flange's frame
    # An arm that cannot feel contact lets go this much above the planned place: a short fall does no harm,
    # whereas a millimetre or two of pressing is a protective stop.
    release_height: float = Field(default=0.004, ge=0, le=0.02)


class GripperSettings(Settings):
    port: int = Field(default=63352, gt=0, lt=65536)  # of the URCap, at the arm's address
    speed: Fraction = 0.5  # of the range from 20 to 150 mm/s
    force: Fraction = 0.3  # of the range from 20 to 235 N
    neck_force: Fraction = 1.0  # for a bottle that is held by its neck, and would pivot between the pads
    # One finger may press the object onto the table with twice the force, and a UR stops at 150 N.
    steep_force: Fraction = 0.2
    open_count: Count = 3  # what POS reads, fully open
    closed_count: Count = 230  # and closed on nothing
    width_tolerance: Annotated[Length, Field(le=0.2)] = (
        0.025  # between the width that the plan expects and the one that is gripped
    )
    timeout_s: Timeout = 1.0

    def force_for(self, by_neck: bool, base_from_tcp: Transform) -> float:
        if by_neck:
            return self.neck_force
        return self.steep_force if abs(base_from_tcp[2, 0]) > _STEEP else self.force

    @model_validator(mode="before")
    @classmethod
    def _a_stated_force_binds(cls, table: Any) -> Any:
        """Whoever gave a force and nothing else does not expect another."""
        if isinstance(table, dict) and "force" in table:
            return dict.fromkeys(("neck_force", "steep_force"), table["force"]) | table
        return table

    @model_validator(mode="after")
    def _counts_rise(self) -> "GripperSettings":
        if self.open_count >= self.closed_count:
            raise ValueError("open_count must be below closed_count")
        return self


class CameraSettings(Settings):
    serial: str | None = None  # needed only where several are plugged in
    width: PositiveInt = 848
    height: PositiveInt = 480
    fps: PositiveInt = 30
    # Let pass after the arm stops, while the wrist rings down.
    settle_frames: int = Field(default=3, ge=1, le=30)
    timeout_s: Timeout = 2.0
    preset: Literal["default", "high_accuracy", "medium_density", "high_density"] | None = None  # the SDK's
    rough_pose: Pose | None = (
        None  # flange_from_camera by the bracket's drawing, for `calibrate` to start from
    )
    # How far it may seem to have moved since then. Half of the least bump that must be noticed.
    most_shift: float = Field(default=0.0025, ge=0.001, le=0.05)
    most_turn: float = Field(default=0.0087, ge=0.002, le=0.1)


class Speeds(Settings):
    """Gentle unless configured otherwise. The bounds are those of the UR5."""

    joint: float = Field(default=0.6, ge=0.01, le=3.14)  # rad/s
    joint_acceleration: float = Field(default=1.2, ge=0.1, le=15)
    straight: float = Field(default=0.12, ge=0.005, le=1)  # m/s
    straight_acceleration: float = Field(default=0.5, ge=0.05, le=5)
    touch: float = Field(default=0.05, ge=0.005, le=0.1)  # m/s, while feeling for a support

    @property
    def careful(self) -> "Speeds":
        """For withdrawing after a fault, from among objects that may have moved."""
        return self.model_copy(update={"joint": min(self.joint, 0.4), "straight": min(self.straight, 0.06)})

    def at_most(self, limit: "Speeds") -> "Speeds":
        return Speeds(**{name: min(value, getattr(limit, name)) for name, value in self})


PRODUCTION_SPEEDS = Speeds(joint=2.5, joint_acceleration=6.0, straight=0.4, straight_acceleration=1.5)


class Pin(Settings):
    gpio: Annotated[str, Field(min_length=1)] | NonNegativeInt | None = None  # a line's name or offset
    # 0 to 7 standard, 8 to 15 configurable, then the tool's.
    ur: int | None = Field(default=None, ge=0, le=17)
    active_low: bool = False

    @model_validator(mode="after")
    def _is_one_line(self) -> "Pin":
        if (self.gpio is None) == (self.ur is None):
            raise ValueError("give either gpio or ur")
        return self

    @property
    def bank(self) -> str:
        return "gpio" if self.ur is None else "ur_io"

    @property
    def line(self) -> int | str:
        return next(line for line in (self.gpio, self.ur) if line is not None)


class PanelSettings(Settings):
    """Contacts are normally open, so that a cut wire is a button at rest and a guard that is open."""

    button: Pin | None = None
    lamp: Pin | None = None
    guard: Pin | None = None  # active while the guard is closed
    chip: str = "/dev/gpiochip0"

    @model_validator(mode="after")
    def _lines_differ(self) -> "PanelSettings":
        if self.lamp and self.lamp.ur is not None and self.lamp.ur > 7:
            raise ValueError("the lamp needs one of the UR's standard outputs, 0 to 7")
        # The UR numbers its outputs apart from its inputs.
        pins = self.button, self.guard, self.lamp if self.lamp and self.lamp.ur is None else None
        lines = [(pin.bank, pin.line) for pin in pins if pin]
        if len(set(lines)) < len(lines):
            raise ValueError("button, lamp and guard each need a line of their own")
        return self
