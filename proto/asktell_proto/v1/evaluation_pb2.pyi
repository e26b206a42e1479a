from asktell_proto.v1 import session_pb2 as _session_pb2
from asktell_proto.v1 import space_pb2 as _space_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AskState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ASK_STATE_UNSPECIFIED: _ClassVar[AskState]
    ASK_STATE_READY: _ClassVar[AskState]
    ASK_STATE_WAIT: _ClassVar[AskState]
    ASK_STATE_FINISHED: _ClassVar[AskState]

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_DONE: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_HANDED_BACK: _ClassVar[Outcome]
    OUTCOME_STOPPED: _ClassVar[Outcome]

class Amendment(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AMENDMENT_UNSPECIFIED: _ClassVar[Amendment]
    AMENDMENT_CORRECT: _ClassVar[Amendment]
    AMENDMENT_RETRACT: _ClassVar[Amendment]
    AMENDMENT_CANCEL: _ClassVar[Amendment]
    AMENDMENT_RETRY: _ClassVar[Amendment]
    AMENDMENT_HAND_BACK: _ClassVar[Amendment]
ASK_STATE_UNSPECIFIED: AskState
ASK_STATE_READY: AskState
ASK_STATE_WAIT: AskState
ASK_STATE_FINISHED: AskState
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_DONE: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_HANDED_BACK: Outcome
OUTCOME_STOPPED: Outcome
AMENDMENT_UNSPECIFIED: Amendment
AMENDMENT_CORRECT: Amendment
AMENDMENT_RETRACT: Amendment
AMENDMENT_CANCEL: Amendment
AMENDMENT_RETRY: Amendment
AMENDMENT_HAND_BACK: Amendment

class AskRequest(_message.Message):
    __slots__ = ("session", "evaluator", "request_id", "count", "natural", "lease", "wait", "with_params", "pin")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    NATURAL_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    WITH_PARAMS_FIELD_NUMBER: _ClassVar[int]
    PIN_FIELD_NUMBER: _ClassVar[int]
    session: str
    evaluator: str
    request_id: str
    count: int
    natural: bool
    lease: _duration_pb2.Duration
    wait: _duration_pb2.Duration
    with_params: bool
    pin: _space_pb2.Params
    def __init__(self, session: _Optional[str] = ..., evaluator: _Optional[str] = ..., request_id: _Optional[str] = ..., count: _Optional[int] = ..., natural: bool = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., with_params: bool = ..., pin: _Optional[_Union[_space_pb2.Params, _Mapping]] = ...) -> None: ...

class AskResponse(_message.Message):
    __slots__ = ("state", "ids", "x", "params", "stop_reason", "natural_batch", "attempts")
    STATE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    NATURAL_BATCH_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    state: AskState
    ids: _containers.RepeatedScalarFieldContainer[int]
    x: _containers.RepeatedScalarFieldContainer[float]
    params: _containers.RepeatedCompositeFieldContainer[_space_pb2.Params]
    stop_reason: _session_pb2.StopReason
    natural_batch: int
    attempts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, state: _Optional[_Union[AskState, str]] = ..., ids: _Optional[_Iterable[int]] = ..., x: _Optional[_Iterable[float]] = ..., params: _Optional[_Iterable[_Union[_space_pb2.Params, _Mapping]]] = ..., stop_reason: _Optional[_Union[_session_pb2.StopReason, str]] = ..., natural_batch: _Optional[int] = ..., attempts: _Optional[_Iterable[int]] = ...) -> None: ...

class TellRequest(_message.Message):
    __slots__ = ("session", "evaluator", "ids", "values", "constraints", "details", "measurements", "residuals")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    session: str
    evaluator: str
    ids: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    constraints: _containers.RepeatedScalarFieldContainer[float]
    details: _containers.RepeatedCompositeFieldContainer[Detail]
    measurements: _containers.RepeatedScalarFieldContainer[float]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, session: _Optional[str] = ..., evaluator: _Optional[str] = ..., ids: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., constraints: _Optional[_Iterable[float]] = ..., details: _Optional[_Iterable[_Union[Detail, _Mapping]]] = ..., measurements: _Optional[_Iterable[float]] = ..., residuals: _Optional[_Iterable[float]] = ...) -> None: ...

class Detail(_message.Message):
    __slots__ = ("id", "outcome", "message", "info", "x", "params", "step")
    class InfoEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _space_pb2.Scalar
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_space_pb2.Scalar, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    id: int
    outcome: Outcome
    message: str
    info: _containers.MessageMap[str, _space_pb2.Scalar]
    x: _containers.RepeatedScalarFieldContainer[float]
    params: _space_pb2.Params
    step: int
    def __init__(self, id: _Optional[int] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., message: _Optional[str] = ..., info: _Optional[_Mapping[str, _space_pb2.Scalar]] = ..., x: _Optional[_Iterable[float]] = ..., params: _Optional[_Union[_space_pb2.Params, _Mapping]] = ..., step: _Optional[int] = ...) -> None: ...

class TellResponse(_message.Message):
    __slots__ = ("accepted", "repeated_ids", "conflicting_ids", "finished")
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    REPEATED_IDS_FIELD_NUMBER: _ClassVar[int]
    CONFLICTING_IDS_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    accepted: int
    repeated_ids: _containers.RepeatedScalarFieldContainer[int]
    conflicting_ids: _containers.RepeatedScalarFieldContainer[int]
    finished: bool
    def __init__(self, accepted: _Optional[int] = ..., repeated_ids: _Optional[_Iterable[int]] = ..., conflicting_ids: _Optional[_Iterable[int]] = ..., finished: bool = ...) -> None: ...

class ReportProgressRequest(_message.Message):
    __slots__ = ("session", "evaluator", "progress")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    session: str
    evaluator: str
    progress: _containers.RepeatedCompositeFieldContainer[Progress]
    def __init__(self, session: _Optional[str] = ..., evaluator: _Optional[str] = ..., progress: _Optional[_Iterable[_Union[Progress, _Mapping]]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("id", "step", "measurements", "attempt", "restarts")
    ID_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    id: int
    step: int
    measurements: _containers.RepeatedScalarFieldContainer[float]
    attempt: int
    restarts: int
    def __init__(self, id: _Optional[int] = ..., step: _Optional[int] = ..., measurements: _Optional[_Iterable[float]] = ..., attempt: _Optional[int] = ..., restarts: _Optional[int] = ...) -> None: ...

class ReportProgressResponse(_message.Message):
    __slots__ = ("stop_ids",)
    STOP_IDS_FIELD_NUMBER: _ClassVar[int]
    stop_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, stop_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class ExchangeRequest(_message.Message):
    __slots__ = ("tell", "ask", "progress")
    TELL_FIELD_NUMBER: _ClassVar[int]
    ASK_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    tell: TellRequest
    ask: AskRequest
    progress: ReportProgressRequest
    def __init__(self, tell: _Optional[_Union[TellRequest, _Mapping]] = ..., ask: _Optional[_Union[AskRequest, _Mapping]] = ..., progress: _Optional[_Union[ReportProgressRequest, _Mapping]] = ...) -> None: ...

class ExchangeResponse(_message.Message):
    __slots__ = ("tell", "ask", "progress")
    TELL_FIELD_NUMBER: _ClassVar[int]
    ASK_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    tell: TellResponse
    ask: AskResponse
    progress: ReportProgressResponse
    def __init__(self, tell: _Optional[_Union[TellResponse, _Mapping]] = ..., ask: _Optional[_Union[AskResponse, _Mapping]] = ..., progress: _Optional[_Union[ReportProgressResponse, _Mapping]] = ...) -> None: ...

class RenewLeaseRequest(_message.Message):
    __slots__ = ("session", "evaluator", "ids", "lease")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    session: str
    evaluator: str
    ids: _containers.RepeatedScalarFieldContainer[int]
    lease: _duration_pb2.Duration
    def __init__(self, session: _Optional[str] = ..., evaluator: _Optional[str] = ..., ids: _Optional[_Iterable[int]] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class RenewLeaseResponse(_message.Message):
    __slots__ = ("unwanted_ids",)
    UNWANTED_IDS_FIELD_NUMBER: _ClassVar[int]
    unwanted_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, unwanted_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class AddEvaluationsRequest(_message.Message):
    __slots__ = ("session", "request_id", "x", "values", "constraints", "details", "measurements", "source", "params", "residuals", "related", "curves")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    session: str
    request_id: str
    x: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    constraints: _containers.RepeatedScalarFieldContainer[float]
    details: _containers.RepeatedCompositeFieldContainer[Detail]
    measurements: _containers.RepeatedScalarFieldContainer[float]
    source: str
    params: _containers.RepeatedCompositeFieldContainer[_space_pb2.Params]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    related: str
    curves: _containers.RepeatedCompositeFieldContainer[Curve]
    def __init__(self, session: _Optional[str] = ..., request_id: _Optional[str] = ..., x: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., constraints: _Optional[_Iterable[float]] = ..., details: _Optional[_Iterable[_Union[Detail, _Mapping]]] = ..., measurements: _Optional[_Iterable[float]] = ..., source: _Optional[str] = ..., params: _Optional[_Iterable[_Union[_space_pb2.Params, _Mapping]]] = ..., residuals: _Optional[_Iterable[float]] = ..., related: _Optional[str] = ..., curves: _Optional[_Iterable[_Union[Curve, _Mapping]]] = ...) -> None: ...

class AddEvaluationsResponse(_message.Message):
    __slots__ = ("ids", "outside")
    IDS_FIELD_NUMBER: _ClassVar[int]
    OUTSIDE_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    outside: int
    def __init__(self, ids: _Optional[_Iterable[int]] = ..., outside: _Optional[int] = ...) -> None: ...

class AmendEvaluationsRequest(_message.Message):
    __slots__ = ("session", "request_id", "amendment", "ids", "values", "constraints", "measurements", "details", "residuals")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    AMENDMENT_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    session: str
    request_id: str
    amendment: Amendment
    ids: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    constraints: _containers.RepeatedScalarFieldContainer[float]
    measurements: _containers.RepeatedScalarFieldContainer[float]
    details: _containers.RepeatedCompositeFieldContainer[Detail]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, session: _Optional[str] = ..., request_id: _Optional[str] = ..., amendment: _Optional[_Union[Amendment, str]] = ..., ids: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., constraints: _Optional[_Iterable[float]] = ..., measurements: _Optional[_Iterable[float]] = ..., details: _Optional[_Iterable[_Union[Detail, _Mapping]]] = ..., residuals: _Optional[_Iterable[float]] = ...) -> None: ...

class AmendEvaluationsResponse(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ids: _Optional[_Iterable[int]] = ...) -> None: ...

class ListEvaluationsRequest(_message.Message):
    __slots__ = ("session", "page_token", "page_size", "pending", "front", "with_curves")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    FRONT_FIELD_NUMBER: _ClassVar[int]
    WITH_CURVES_FIELD_NUMBER: _ClassVar[int]
    session: str
    page_token: str
    page_size: int
    pending: bool
    front: bool
    with_curves: bool
    def __init__(self, session: _Optional[str] = ..., page_token: _Optional[str] = ..., page_size: _Optional[int] = ..., pending: bool = ..., front: bool = ..., with_curves: bool = ...) -> None: ...

class ListEvaluationsResponse(_message.Message):
    __slots__ = ("ids", "x", "values", "constraints", "numbers", "asked_at", "told_at", "evaluators", "evaluator_names", "details", "next_page_token", "leased_ids", "measurements", "near_ids", "outside_ids", "residuals", "stopped_ids", "related_ids", "curves", "incomplete_ids")
    IDS_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    ASKED_AT_FIELD_NUMBER: _ClassVar[int]
    TOLD_AT_FIELD_NUMBER: _ClassVar[int]
    EVALUATORS_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_NAMES_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    LEASED_IDS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    NEAR_IDS_FIELD_NUMBER: _ClassVar[int]
    OUTSIDE_IDS_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    STOPPED_IDS_FIELD_NUMBER: _ClassVar[int]
    RELATED_IDS_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[int]
    x: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    constraints: _containers.RepeatedScalarFieldContainer[float]
    numbers: _containers.RepeatedScalarFieldContainer[int]
    asked_at: _containers.RepeatedScalarFieldContainer[float]
    told_at: _containers.RepeatedScalarFieldContainer[float]
    evaluators: _containers.RepeatedScalarFieldContainer[int]
    evaluator_names: _containers.RepeatedScalarFieldContainer[str]
    details: _containers.RepeatedCompositeFieldContainer[Detail]
    next_page_token: str
    leased_ids: _containers.RepeatedScalarFieldContainer[int]
    measurements: _containers.RepeatedScalarFieldContainer[float]
    near_ids: _containers.RepeatedScalarFieldContainer[int]
    outside_ids: _containers.RepeatedScalarFieldContainer[int]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    stopped_ids: _containers.RepeatedScalarFieldContainer[int]
    related_ids: _containers.RepeatedScalarFieldContainer[int]
    curves: _containers.RepeatedCompositeFieldContainer[Curve]
    incomplete_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ids: _Optional[_Iterable[int]] = ..., x: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., constraints: _Optional[_Iterable[float]] = ..., numbers: _Optional[_Iterable[int]] = ..., asked_at: _Optional[_Iterable[float]] = ..., told_at: _Optional[_Iterable[float]] = ..., evaluators: _Optional[_Iterable[int]] = ..., evaluator_names: _Optional[_Iterable[str]] = ..., details: _Optional[_Iterable[_Union[Detail, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., leased_ids: _Optional[_Iterable[int]] = ..., measurements: _Optional[_Iterable[float]] = ..., near_ids: _Optional[_Iterable[int]] = ..., outside_ids: _Optional[_Iterable[int]] = ..., residuals: _Optional[_Iterable[float]] = ..., stopped_ids: _Optional[_Iterable[int]] = ..., related_ids: _Optional[_Iterable[int]] = ..., curves: _Optional[_Iterable[_Union[Curve, _Mapping]]] = ..., incomplete_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class Curve(_message.Message):
    __slots__ = ("id", "steps", "measurements")
    ID_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    id: int
    steps: _containers.RepeatedScalarFieldContainer[int]
    measurements: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[int] = ..., steps: _Optional[_Iterable[int]] = ..., measurements: _Optional[_Iterable[float]] = ...) -> None: ...
