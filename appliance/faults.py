"""Everything that stops the cell, each with what a person does about it."""

from enum import Enum


class Cause(str, Enum):
    """The value is the stable code that REST reports."""

    remedy: str

    def __new__(cls, code: str, remedy: str = "") -> "Cause":
        cause = str.__new__(cls, code)
        cause._value_, cause.remedy = code, remedy
        return cause

    STARTING = "starting", "Wait a few seconds."
    NOT_CALIBRATED = "not_calibrated", "Stop the service, run gazepick calibrate, and start it again."
    STOP_REQUESTED = "stop_requested", "Check the cell, then reset."
    INTERRUPTED = "interrupted", "The service ended during a cycle. Check the cell and the hand, then reset."
    INTERNAL_ERROR = "internal_error", "Reset, and report the traceback in the service's log."
    PLANNING_FAILED = "planning_failed", "Reset. If it happens again, send the support archive."
    STORAGE_FAILED = "storage_failed", "Free space in the state directory, then reset."

    ARM_UNREACHABLE = "arm_unreachable", "Check that the controller is on, its cable, and arm.address."
    ARM_POWERED_OFF = "arm_powered_off", "Power the arm on and release its brakes on the pendant."
    PROTECTIVE_STOP = (
        "protective_stop",
        "Clear what the arm met, then unlock it on the pendant. Release a part that is wedged.",
    )
    SAFEGUARD_STOP = "safeguard_stop", "Close the guard and reset the safeguard."
    EMERGENCY_STOP = "emergency_stop", "Release the emergency stop, then power the arm on."
    SAFETY_FAULT = "safety_fault", "Follow the message on the pendant."
    LOCAL_MODE = "local_mode", "Switch the pendant to Remote Control."
    REGISTERS_IN_USE = "registers_in_use", "Disable EtherNet/IP, PROFINET and other RTDE clients."
    OTHER_PROGRAM = "other_program", "Stop the program that is running on the controller."
    PROGRAM_STOPPED = "program_stopped", "Read the pendant's log to see what stopped it, then reset."
    MOVE_INCOMPLETE = "move_incomplete", "Check that the pendant's speed slider is not at zero, then reset."
    ARM_DISPLACED = "arm_displaced", "Check that nothing else moves the arm, then reset."
    WRONG_MODEL = "wrong_model", "Set robot.model to the arm that is connected."
    NO_CLEAR_PATH = "no_clear_path", "Release any part, jog the arm above the clear height, then reset."

    GRIPPER_UNREACHABLE = "gripper_unreachable", "Check the gripper's cable and the Robotiq URCap."
    GRIPPER_FAULT = "gripper_fault", "Take any part from the hand, then reactivate it on the pendant."
    PART_IN_HAND = "part_in_hand", "Withdraw the arm if need be. Hold the part, release it, then reset."
    PART_DROPPED = "part_dropped", "Take the part away if it lies against the hand, then reset."

    CAMERA_MISSING = "camera_missing", "Plug the camera into a USB 3 port, and check the [camera] table."
    CAMERA_FROZEN = "camera_frozen", "Check the camera's cable, or unplug it and plug it in again."
    VIEWS_TOO_NEAR = "views_too_near", "Raise robot.view_distance, or lower the camera's resolution."

    GUARD_OPEN = "guard_open", "Close the guard. If it is closed, check its switch and the wire."
    PANEL_UNREACHABLE = "panel_unreachable", "Check the [panel] table, and access to the lines that it names."


class Fault(Exception):
    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail

    def __str__(self) -> str:
        return f"{self.cause.value}: {self.detail}" if self.detail else self.cause.value

    @property
    def advice(self) -> str:
        return f"{self}. {self.cause.remedy}"
