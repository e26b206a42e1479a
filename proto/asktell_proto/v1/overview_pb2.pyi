from asktell_proto.v1 import session_pb2 as _session_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ResultKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RESULT_KIND_UNSPECIFIED: _ClassVar[ResultKind]
    RESULT_KIND_BEST: _ClassVar[ResultKind]
    RESULT_KIND_FEASIBLE: _ClassVar[ResultKind]
    RESULT_KIND_INFEASIBLE: _ClassVar[ResultKind]
    RESULT_KIND_OUTSIDE: _ClassVar[ResultKind]
    RESULT_KIND_COARSE: _ClassVar[ResultKind]
    RESULT_KIND_STOPPED: _ClassVar[ResultKind]
    RESULT_KIND_RELATED: _ClassVar[ResultKind]
    RESULT_KIND_FAILED: _ClassVar[ResultKind]
RESULT_KIND_UNSPECIFIED: ResultKind
RESULT_KIND_BEST: ResultKind
RESULT_KIND_FEASIBLE: ResultKind
RESULT_KIND_INFEASIBLE: ResultKind
RESULT_KIND_OUTSIDE: ResultKind
RESULT_KIND_COARSE: ResultKind
RESULT_KIND_STOPPED: ResultKind
RESULT_KIND_RELATED: ResultKind
RESULT_KIND_FAILED: ResultKind

class GetOverviewRequest(_message.Message):
    __slots__ = ("session", "wait_for_models", "follower", "only_hints")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_MODELS_FIELD_NUMBER: _ClassVar[int]
    FOLLOWER_FIELD_NUMBER: _ClassVar[int]
    ONLY_HINTS_FIELD_NUMBER: _ClassVar[int]
    session: str
    wait_for_models: bool
    follower: Follower
    only_hints: bool
    def __init__(self, session: _Optional[str] = ..., wait_for_models: bool = ..., follower: _Optional[_Union[Follower, _Mapping]] = ..., only_hints: bool = ...) -> None: ...

class Follower(_message.Message):
    __slots__ = ("name", "pause")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAUSE_FIELD_NUMBER: _ClassVar[int]
    name: str
    pause: float
    def __init__(self, name: _Optional[str] = ..., pause: _Optional[float] = ...) -> None: ...

class GetOverviewResponse(_message.Message):
    __slots__ = ("overview",)
    OVERVIEW_FIELD_NUMBER: _ClassVar[int]
    overview: Overview
    def __init__(self, overview: _Optional[_Union[Overview, _Mapping]] = ...) -> None: ...

class FindResultsRequest(_message.Message):
    __slots__ = ("session", "sort_by", "descending", "filters", "skip", "count")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SORT_BY_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    session: str
    sort_by: str
    descending: bool
    filters: _containers.RepeatedCompositeFieldContainer[Filter]
    skip: int
    count: int
    def __init__(self, session: _Optional[str] = ..., sort_by: _Optional[str] = ..., descending: bool = ..., filters: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ..., skip: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("column", "low", "high")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    column: str
    low: float
    high: float
    def __init__(self, column: _Optional[str] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class FindResultsResponse(_message.Message):
    __slots__ = ("table",)
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: ResultRows
    def __init__(self, table: _Optional[_Union[ResultRows, _Mapping]] = ...) -> None: ...

class ResultRows(_message.Message):
    __slots__ = ("found", "rows")
    FOUND_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    found: int
    rows: _containers.RepeatedCompositeFieldContainer[ResultRow]
    def __init__(self, found: _Optional[int] = ..., rows: _Optional[_Iterable[_Union[ResultRow, _Mapping]]] = ...) -> None: ...

class ResultRow(_message.Message):
    __slots__ = ("id", "number", "kind", "measurements", "x", "json", "seconds", "cause", "note", "breaks_limit")
    ID_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    BREAKS_LIMIT_FIELD_NUMBER: _ClassVar[int]
    id: str
    number: int
    kind: ResultKind
    measurements: _containers.RepeatedScalarFieldContainer[float]
    x: _containers.RepeatedScalarFieldContainer[float]
    json: str
    seconds: float
    cause: int
    note: str
    breaks_limit: bool
    def __init__(self, id: _Optional[str] = ..., number: _Optional[int] = ..., kind: _Optional[_Union[ResultKind, str]] = ..., measurements: _Optional[_Iterable[float]] = ..., x: _Optional[_Iterable[float]] = ..., json: _Optional[str] = ..., seconds: _Optional[float] = ..., cause: _Optional[int] = ..., note: _Optional[str] = ..., breaks_limit: bool = ...) -> None: ...

class RenderReportRequest(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class RenderReportResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class Overview(_message.Message):
    __slots__ = ("headline", "answers", "hints", "improvements", "sample", "value_axes", "parameters", "importance_note", "fitting", "best_json", "recommended_json", "lanes", "troubles", "solver", "seconds", "results", "dimension", "evaluators", "maximize", "target", "measurements", "goal", "front", "fit", "made", "estimate", "estimate_error", "failure_regions", "outlook", "failure_groups", "started", "last_result", "table", "learning", "changes", "amendments", "recommended_number", "search_hints")
    HEADLINE_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    IMPROVEMENTS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    VALUE_AXES_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_NOTE_FIELD_NUMBER: _ClassVar[int]
    FITTING_FIELD_NUMBER: _ClassVar[int]
    BEST_JSON_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDED_JSON_FIELD_NUMBER: _ClassVar[int]
    LANES_FIELD_NUMBER: _ClassVar[int]
    TROUBLES_FIELD_NUMBER: _ClassVar[int]
    SOLVER_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    EVALUATORS_FIELD_NUMBER: _ClassVar[int]
    MAXIMIZE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    FRONT_FIELD_NUMBER: _ClassVar[int]
    FIT_FIELD_NUMBER: _ClassVar[int]
    MADE_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_ERROR_FIELD_NUMBER: _ClassVar[int]
    FAILURE_REGIONS_FIELD_NUMBER: _ClassVar[int]
    OUTLOOK_FIELD_NUMBER: _ClassVar[int]
    FAILURE_GROUPS_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    LAST_RESULT_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    AMENDMENTS_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDED_NUMBER_FIELD_NUMBER: _ClassVar[int]
    SEARCH_HINTS_FIELD_NUMBER: _ClassVar[int]
    headline: Headline
    answers: _containers.RepeatedCompositeFieldContainer[Fact]
    hints: _containers.RepeatedScalarFieldContainer[str]
    improvements: Points
    sample: Points
    value_axes: _containers.RepeatedCompositeFieldContainer[ValueAxis]
    parameters: _containers.RepeatedCompositeFieldContainer[ParameterOverview]
    importance_note: str
    fitting: bool
    best_json: str
    recommended_json: str
    lanes: _containers.RepeatedCompositeFieldContainer[Lane]
    troubles: _containers.RepeatedCompositeFieldContainer[Trouble]
    solver: _containers.RepeatedCompositeFieldContainer[Fact]
    seconds: float
    results: int
    dimension: int
    evaluators: int
    maximize: bool
    target: float
    measurements: _containers.RepeatedCompositeFieldContainer[MeasurementOverview]
    goal: str
    front: FrontOverview
    fit: FitOverview
    made: _timestamp_pb2.Timestamp
    estimate: float
    estimate_error: float
    failure_regions: _containers.RepeatedCompositeFieldContainer[FailureRegion]
    outlook: Fact
    failure_groups: _containers.RepeatedCompositeFieldContainer[FailureGroup]
    started: _timestamp_pb2.Timestamp
    last_result: _timestamp_pb2.Timestamp
    table: ResultRows
    learning: LearningCurves
    changes: _containers.RepeatedCompositeFieldContainer[_session_pb2.Change]
    amendments: int
    recommended_number: int
    search_hints: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, headline: _Optional[_Union[Headline, _Mapping]] = ..., answers: _Optional[_Iterable[_Union[Fact, _Mapping]]] = ..., hints: _Optional[_Iterable[str]] = ..., improvements: _Optional[_Union[Points, _Mapping]] = ..., sample: _Optional[_Union[Points, _Mapping]] = ..., value_axes: _Optional[_Iterable[_Union[ValueAxis, _Mapping]]] = ..., parameters: _Optional[_Iterable[_Union[ParameterOverview, _Mapping]]] = ..., importance_note: _Optional[str] = ..., fitting: bool = ..., best_json: _Optional[str] = ..., recommended_json: _Optional[str] = ..., lanes: _Optional[_Iterable[_Union[Lane, _Mapping]]] = ..., troubles: _Optional[_Iterable[_Union[Trouble, _Mapping]]] = ..., solver: _Optional[_Iterable[_Union[Fact, _Mapping]]] = ..., seconds: _Optional[float] = ..., results: _Optional[int] = ..., dimension: _Optional[int] = ..., evaluators: _Optional[int] = ..., maximize: bool = ..., target: _Optional[float] = ..., measurements: _Optional[_Iterable[_Union[MeasurementOverview, _Mapping]]] = ..., goal: _Optional[str] = ..., front: _Optional[_Union[FrontOverview, _Mapping]] = ..., fit: _Optional[_Union[FitOverview, _Mapping]] = ..., made: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., estimate: _Optional[float] = ..., estimate_error: _Optional[float] = ..., failure_regions: _Optional[_Iterable[_Union[FailureRegion, _Mapping]]] = ..., outlook: _Optional[_Union[Fact, _Mapping]] = ..., failure_groups: _Optional[_Iterable[_Union[FailureGroup, _Mapping]]] = ..., started: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_result: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., table: _Optional[_Union[ResultRows, _Mapping]] = ..., learning: _Optional[_Union[LearningCurves, _Mapping]] = ..., changes: _Optional[_Iterable[_Union[_session_pb2.Change, _Mapping]]] = ..., amendments: _Optional[int] = ..., recommended_number: _Optional[int] = ..., search_hints: _Optional[_Iterable[str]] = ...) -> None: ...

class LearningCurves(_message.Message):
    __slots__ = ("steps", "curves", "axis")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    steps: int
    curves: _containers.RepeatedCompositeFieldContainer[LearningCurve]
    axis: ValueAxis
    def __init__(self, steps: _Optional[int] = ..., curves: _Optional[_Iterable[_Union[LearningCurve, _Mapping]]] = ..., axis: _Optional[_Union[ValueAxis, _Mapping]] = ...) -> None: ...

class LearningCurve(_message.Message):
    __slots__ = ("steps", "values", "running", "number", "kind")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    running: bool
    number: int
    kind: ResultKind
    def __init__(self, steps: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., running: bool = ..., number: _Optional[int] = ..., kind: _Optional[_Union[ResultKind, str]] = ...) -> None: ...

class FailureGroup(_message.Message):
    __slots__ = ("cause", "count", "gist", "message", "evaluator", "seconds", "key")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    GIST_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    cause: str
    count: int
    gist: str
    message: str
    evaluator: str
    seconds: float
    key: int
    def __init__(self, cause: _Optional[str] = ..., count: _Optional[int] = ..., gist: _Optional[str] = ..., message: _Optional[str] = ..., evaluator: _Optional[str] = ..., seconds: _Optional[float] = ..., key: _Optional[int] = ...) -> None: ...

class FailureRegion(_message.Message):
    __slots__ = ("cause", "text", "parameter", "low", "high", "choices")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    PARAMETER_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    cause: str
    text: str
    parameter: str
    low: float
    high: float
    choices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cause: _Optional[str] = ..., text: _Optional[str] = ..., parameter: _Optional[str] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., choices: _Optional[_Iterable[str]] = ...) -> None: ...

class Effect(_message.Message):
    __slots__ = ("x", "mean", "low", "high")
    X_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    x: _containers.RepeatedScalarFieldContainer[float]
    mean: _containers.RepeatedScalarFieldContainer[float]
    low: _containers.RepeatedScalarFieldContainer[float]
    high: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, x: _Optional[_Iterable[float]] = ..., mean: _Optional[_Iterable[float]] = ..., low: _Optional[_Iterable[float]] = ..., high: _Optional[_Iterable[float]] = ...) -> None: ...

class FrontOverview(_message.Message):
    __slots__ = ("size", "objectives", "designs", "infeasible", "growth")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVES_FIELD_NUMBER: _ClassVar[int]
    DESIGNS_FIELD_NUMBER: _ClassVar[int]
    INFEASIBLE_FIELD_NUMBER: _ClassVar[int]
    GROWTH_FIELD_NUMBER: _ClassVar[int]
    size: int
    objectives: _containers.RepeatedCompositeFieldContainer[FrontObjective]
    designs: _containers.RepeatedCompositeFieldContainer[Design]
    infeasible: _containers.RepeatedScalarFieldContainer[bool]
    growth: Points
    def __init__(self, size: _Optional[int] = ..., objectives: _Optional[_Iterable[_Union[FrontObjective, _Mapping]]] = ..., designs: _Optional[_Iterable[_Union[Design, _Mapping]]] = ..., infeasible: _Optional[_Iterable[bool]] = ..., growth: _Optional[_Union[Points, _Mapping]] = ...) -> None: ...

class FrontObjective(_message.Message):
    __slots__ = ("axis", "maximize", "threshold", "others")
    AXIS_FIELD_NUMBER: _ClassVar[int]
    MAXIMIZE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    axis: ValueAxis
    maximize: bool
    threshold: float
    others: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, axis: _Optional[_Union[ValueAxis, _Mapping]] = ..., maximize: bool = ..., threshold: _Optional[float] = ..., others: _Optional[_Iterable[float]] = ...) -> None: ...

class Design(_message.Message):
    __slots__ = ("id", "number", "balanced", "measurements", "x", "json", "margins")
    ID_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    BALANCED_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    MARGINS_FIELD_NUMBER: _ClassVar[int]
    id: str
    number: int
    balanced: bool
    measurements: _containers.RepeatedScalarFieldContainer[float]
    x: _containers.RepeatedScalarFieldContainer[float]
    json: str
    margins: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., number: _Optional[int] = ..., balanced: bool = ..., measurements: _Optional[_Iterable[float]] = ..., x: _Optional[_Iterable[float]] = ..., json: _Optional[str] = ..., margins: _Optional[_Iterable[float]] = ...) -> None: ...

class FitOverview(_message.Message):
    __slots__ = ("count", "abscissa", "residuals", "observed", "simulated", "uncertainties", "series", "series_names", "abscissa_name", "observed_name", "notes", "correlations")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    ABSCISSA_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTIES_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    SERIES_NAMES_FIELD_NUMBER: _ClassVar[int]
    ABSCISSA_NAME_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_NAME_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    CORRELATIONS_FIELD_NUMBER: _ClassVar[int]
    count: int
    abscissa: _containers.RepeatedScalarFieldContainer[float]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    observed: _containers.RepeatedScalarFieldContainer[float]
    simulated: _containers.RepeatedScalarFieldContainer[float]
    uncertainties: _containers.RepeatedScalarFieldContainer[float]
    series: _containers.RepeatedScalarFieldContainer[int]
    series_names: _containers.RepeatedScalarFieldContainer[str]
    abscissa_name: str
    observed_name: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    correlations: _containers.RepeatedCompositeFieldContainer[_session_pb2.Correlation]
    def __init__(self, count: _Optional[int] = ..., abscissa: _Optional[_Iterable[float]] = ..., residuals: _Optional[_Iterable[float]] = ..., observed: _Optional[_Iterable[float]] = ..., simulated: _Optional[_Iterable[float]] = ..., uncertainties: _Optional[_Iterable[float]] = ..., series: _Optional[_Iterable[int]] = ..., series_names: _Optional[_Iterable[str]] = ..., abscissa_name: _Optional[str] = ..., observed_name: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., correlations: _Optional[_Iterable[_Union[_session_pb2.Correlation, _Mapping]]] = ...) -> None: ...

class MeasurementOverview(_message.Message):
    __slots__ = ("name", "demand", "best", "margin")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    name: str
    demand: str
    best: float
    margin: float
    def __init__(self, name: _Optional[str] = ..., demand: _Optional[str] = ..., best: _Optional[float] = ..., margin: _Optional[float] = ...) -> None: ...

class Headline(_message.Message):
    __slots__ = ("name", "solver", "state", "reason", "done", "progress", "best", "rate", "time_left")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SOLVER_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    RATE_FIELD_NUMBER: _ClassVar[int]
    TIME_LEFT_FIELD_NUMBER: _ClassVar[int]
    name: str
    solver: str
    state: str
    reason: str
    done: float
    progress: str
    best: str
    rate: str
    time_left: str
    def __init__(self, name: _Optional[str] = ..., solver: _Optional[str] = ..., state: _Optional[str] = ..., reason: _Optional[str] = ..., done: _Optional[float] = ..., progress: _Optional[str] = ..., best: _Optional[str] = ..., rate: _Optional[str] = ..., time_left: _Optional[str] = ...) -> None: ...

class Fact(_message.Message):
    __slots__ = ("label", "value", "detail")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    label: str
    value: str
    detail: str
    def __init__(self, label: _Optional[str] = ..., value: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class Points(_message.Message):
    __slots__ = ("numbers", "seconds", "values", "violations", "kinds", "causes")
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    numbers: _containers.RepeatedScalarFieldContainer[float]
    seconds: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    violations: _containers.RepeatedScalarFieldContainer[float]
    kinds: _containers.RepeatedScalarFieldContainer[float]
    causes: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, numbers: _Optional[_Iterable[float]] = ..., seconds: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., violations: _Optional[_Iterable[float]] = ..., kinds: _Optional[_Iterable[float]] = ..., causes: _Optional[_Iterable[float]] = ...) -> None: ...

class ValueAxis(_message.Message):
    __slots__ = ("kind", "label", "origin", "low", "high")
    KIND_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    kind: str
    label: str
    origin: float
    low: float
    high: float
    def __init__(self, kind: _Optional[str] = ..., label: _Optional[str] = ..., origin: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class ParameterOverview(_message.Message):
    __slots__ = ("name", "low", "high", "log", "whole", "choices", "x", "best", "best_text", "importance", "recommended", "recommended_text", "standard_error", "undetermined", "bounds", "effect", "leads", "widen", "column", "unnamed_choices", "costs")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    WHOLE_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    BEST_TEXT_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDED_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDED_TEXT_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    UNDETERMINED_FIELD_NUMBER: _ClassVar[int]
    BOUNDS_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    LEADS_FIELD_NUMBER: _ClassVar[int]
    WIDEN_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    UNNAMED_CHOICES_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    low: float
    high: float
    log: bool
    whole: bool
    choices: _containers.RepeatedScalarFieldContainer[str]
    x: _containers.RepeatedScalarFieldContainer[float]
    best: float
    best_text: str
    importance: float
    recommended: float
    recommended_text: str
    standard_error: float
    undetermined: bool
    bounds: str
    effect: Effect
    leads: bool
    widen: str
    column: int
    unnamed_choices: bool
    costs: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., log: bool = ..., whole: bool = ..., choices: _Optional[_Iterable[str]] = ..., x: _Optional[_Iterable[float]] = ..., best: _Optional[float] = ..., best_text: _Optional[str] = ..., importance: _Optional[float] = ..., recommended: _Optional[float] = ..., recommended_text: _Optional[str] = ..., standard_error: _Optional[float] = ..., undetermined: bool = ..., bounds: _Optional[str] = ..., effect: _Optional[_Union[Effect, _Mapping]] = ..., leads: bool = ..., widen: _Optional[str] = ..., column: _Optional[int] = ..., unnamed_choices: bool = ..., costs: _Optional[_Iterable[float]] = ...) -> None: ...

class Lane(_message.Message):
    __slots__ = ("evaluator", "state", "summary", "starts", "ends", "busy", "holding_since", "idle")
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    STARTS_FIELD_NUMBER: _ClassVar[int]
    ENDS_FIELD_NUMBER: _ClassVar[int]
    BUSY_FIELD_NUMBER: _ClassVar[int]
    HOLDING_SINCE_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    evaluator: str
    state: str
    summary: str
    starts: _containers.RepeatedScalarFieldContainer[float]
    ends: _containers.RepeatedScalarFieldContainer[float]
    busy: _containers.RepeatedScalarFieldContainer[float]
    holding_since: float
    idle: float
    def __init__(self, evaluator: _Optional[str] = ..., state: _Optional[str] = ..., summary: _Optional[str] = ..., starts: _Optional[_Iterable[float]] = ..., ends: _Optional[_Iterable[float]] = ..., busy: _Optional[_Iterable[float]] = ..., holding_since: _Optional[float] = ..., idle: _Optional[float] = ...) -> None: ...

class Trouble(_message.Message):
    __slots__ = ("kind", "evaluator", "start", "end", "message", "gist", "cause")
    KIND_FIELD_NUMBER: _ClassVar[int]
    EVALUATOR_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    GIST_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    kind: str
    evaluator: str
    start: float
    end: float
    message: str
    gist: str
    cause: str
    def __init__(self, kind: _Optional[str] = ..., evaluator: _Optional[str] = ..., start: _Optional[float] = ..., end: _Optional[float] = ..., message: _Optional[str] = ..., gist: _Optional[str] = ..., cause: _Optional[str] = ...) -> None: ...
