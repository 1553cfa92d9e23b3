"""What the commands return. scripts/make_reports.py writes it from docs/schema.json."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Report:
    exit_code: int
    diagnostics: str  # standard error

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


@dataclass(frozen=True, kw_only=True)
class CheckResultModules:
    native: int
    jit: int
    missing: int
    unjudged: int


@dataclass(frozen=True, kw_only=True)
class CheckResultFileModules:
    native: int
    jit: int
    missing: int
    unjudged: int


@dataclass(frozen=True, kw_only=True)
class CheckResultFile:
    verdict: str
    reason: str | None
    min_driver: str | None
    min_driver_reason: str | None
    min_jetpack: str | None
    min_rocm: str | None
    image_driver: str | None = None
    modules: CheckResultFileModules
    path: str
    package: str | None = None
    role: str | None = None
    role_evidence: str | None = None
    passed_over: bool | None = None


@dataclass(frozen=True, kw_only=True)
class CheckResultPackageModules:
    native: int
    jit: int
    missing: int
    unjudged: int


@dataclass(frozen=True, kw_only=True)
class CheckResultPackage:
    verdict: str
    reason: str | None
    min_driver: str | None
    min_driver_reason: str | None
    min_jetpack: str | None
    min_rocm: str | None
    image_driver: str | None = None
    modules: CheckResultPackageModules
    name: str
    version: str
    follows: str | None
    counts: bool


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    verdict: str
    reason: str | None
    min_driver: str | None
    min_driver_reason: str | None
    min_jetpack: str | None
    min_rocm: str | None
    image_driver: str | None = None
    modules: CheckResultModules
    artifact: str
    gpu: str
    architecture: str
    files: list[CheckResultFile]
    label: str | None = None
    driver: str | None = None
    min_driver_package: str | None = None
    packages: list[CheckResultPackage] | None = None
    local_driver: str | None = None
    platform: str | None = None


@dataclass(frozen=True, kw_only=True)
class FindingFamily:
    name: str
    kernels: int


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: str
    severity: str
    gpus: list[str]
    path: str
    message: str
    users_see: str | None
    fix: str
    targets: list[str]
    families: list[FindingFamily]
    sources: list[str]
    package: str | None = None
    paths: list[str] | None = None
    policy_line: int | None = None
    reason: str | None = None
    rule: str | None = None
    rules: dict[str, int] | None = None
    missing_targets: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class CheckNotChecked:
    artifact: str
    library: str
    user: str
    linked: bool


@dataclass(frozen=True, kw_only=True)
class CheckLoading:
    artifact: str
    path: str
    effect: str
    file_at_fault: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class CheckDependency:
    artifact: str
    path: str
    users: list[str]
    linked: bool
    inside: bool


@dataclass(frozen=True, kw_only=True)
class Check(Report):
    schema: int
    results: list[CheckResult]
    findings: list[Finding]
    not_checked: list[CheckNotChecked]
    loading: list[CheckLoading] | None = None
    accepted: list[Finding]
    policy: str | None
    dependencies: list[CheckDependency]


@dataclass(frozen=True, kw_only=True)
class DoctorMachine:
    environment: str
    kind: str
    python: str | None
    cpu: str
    gpus: list[str]
    driver: str | None
    library_path: list[str]


@dataclass(frozen=True, kw_only=True)
class Doctor(Check):
    machine: DoctorMachine
    commands: list[str]
    cautions: list[str]


@dataclass(frozen=True, kw_only=True)
class Release:
    version: str
    file: str
    index: str | None


@dataclass(frozen=True, kw_only=True)
class FindCandidate:
    version: str
    file: str
    index: str | None
    outcome: str
    reason: str | None
    results: list[CheckResult]
    findings: list[Finding]
    pins_not_judged: list[str]


@dataclass(frozen=True, kw_only=True)
class FindSkipped:
    version: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Find(Report):
    schema: int
    package: str
    python: str | None
    platform: str
    best: Release | None
    commands: list[str]
    candidates: list[FindCandidate]
    skipped: list[FindSkipped]
    untried: list[Release]


@dataclass(frozen=True, kw_only=True)
class ListArtifactRemark:
    kind: str
    path: str
    text: str


@dataclass(frozen=True, kw_only=True)
class ListArtifactPackage:
    path: str
    bytes: int


@dataclass(frozen=True, kw_only=True)
class ListArtifactHostFileCompiler:
    kind: str
    release: str


@dataclass(frozen=True, kw_only=True)
class ListArtifactHostFilePythonUse:
    kind: str
    by_name: bool
    place: str


@dataclass(frozen=True, kw_only=True)
class ListArtifactHostFile:
    path: str
    host: str
    windows: bool
    soname: str | None
    needed: list[str]
    opened: list[str]
    search_paths: list[str]
    rpath: bool
    glibc: str | None = None
    compiler: ListArtifactHostFileCompiler | None = None
    python_use: ListArtifactHostFilePythonUse | None = None


@dataclass(frozen=True, kw_only=True)
class ListArtifactDistributionRequirement:
    name: str
    pinned: str | None


@dataclass(frozen=True, kw_only=True)
class ListArtifactDistribution:
    kind: str
    name: str
    version: str
    installed: bool
    files: list[str]
    requirements: list[ListArtifactDistributionRequirement]
    cuda: str | None
    rocm: str | None


@dataclass(frozen=True, kw_only=True)
class ListArtifactContainerImage:
    root: str
    host: str | None
    requirements: list[str]
    forward_driver: str | None
    forward_branches: list[int]


@dataclass(frozen=True, kw_only=True)
class ListArtifact:
    path: str
    remarks: list[ListArtifactRemark]
    download_bytes: int | None = None
    installed_bytes: int | None = None
    packages: list[ListArtifactPackage] | None = None
    host_files: list[ListArtifactHostFile] | None = None
    distributions: list[ListArtifactDistribution] | None = None
    container_images: list[ListArtifactContainerImage] | None = None


@dataclass(frozen=True, kw_only=True)
class Kernel:
    name: str
    symbol: str
    code_bytes: int | None
    registers: int | None
    shared_bytes: int | None
    scalar_registers: int | None = None
    spills: int | None = None
    scratch_bytes: int | None = None
    body: str | None = None


@dataclass(frozen=True, kw_only=True)
class Image:
    target: str
    kind: str
    stored_bytes: int
    decoded_bytes: int
    compression: str
    offset: int
    ptx_isa: str | None = None
    cubin_abi: int | None = None
    toolkit: str | None = None
    debug: bool | None = None
    hollow: bool | None = None
    packed: bool | None = None
    stubbed_symbols: list[str] | None = None
    not_understood: str | None = None
    kernels: list[Kernel] | None = None
    code_object_version: int | None = None
    ccob_version: int | None = None


@dataclass(frozen=True, kw_only=True)
class ModuleBuiltFor:
    target: str
    kind: str


@dataclass(frozen=True, kw_only=True)
class Module:
    section: str
    offset: int
    role: str
    content: str
    images: list[Image]
    source: str | None = None
    defined_symbols: list[str] | None = None
    needed_symbols: list[str] | None = None
    kernel_symbols: list[str] | None = None
    vendor: str | None = None
    built_for: list[ModuleBuiltFor] | None = None


@dataclass(frozen=True, kw_only=True)
class File:
    path: str
    artifact: str
    archive: str | None
    format: str
    host: str | None
    bytes: int
    needed: list[str]
    modules: list[Module]
    windows: bool | None = None
    platform: str | None = None
    kpack_paths: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class List(Report):
    schema: int
    artifacts: list[ListArtifact]
    findings: list[Finding]
    files: list[File]
    filtered: bool | None = None


@dataclass(frozen=True, kw_only=True)
class JudgementModules:
    native: int
    jit: int
    missing: int
    unjudged: int


@dataclass(frozen=True, kw_only=True)
class Judgement:
    verdict: str
    reason: str | None
    min_driver: str | None
    min_driver_reason: str | None
    min_jetpack: str | None
    min_rocm: str | None
    image_driver: str | None = None
    modules: JudgementModules


@dataclass(frozen=True, kw_only=True)
class DiffGpu:
    gpu: str
    architecture: str
    change: str | None
    old: Judgement
    new: Judgement


@dataclass(frozen=True, kw_only=True)
class DiffKernels:
    old: int
    new: int
    renamed: int
    added: list[str]
    removed: list[str]
    stubbed: list[str]


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    old: int
    new: int


@dataclass(frozen=True, kw_only=True)
class DiffBytes:
    download: Change | None
    installed: Change
    gpu_code: Change
    targets: list[Change]
    files: list[Change]


@dataclass(frozen=True, kw_only=True)
class DiffLinks:
    added: list[str]
    removed: list[str]


@dataclass(frozen=True, kw_only=True)
class Diff(Report):
    schema: int
    old: str
    new: str
    gpus: list[DiffGpu]
    kernels: DiffKernels | None
    bytes: DiffBytes
    links: DiffLinks
    findings: list[Finding]
    accepted: list[Finding]


@dataclass(frozen=True, kw_only=True)
class SizeDuplicates:
    images: int
    image_bytes: int
    kernels: int
    kernel_bytes: int


@dataclass(frozen=True, kw_only=True)
class SizeRow:
    name: str
    bytes: int
    decoded_bytes: int
    estimated: bool
    remainder: bool
    download_bytes: int | None = None
    gpu_bytes: int | None = None
    host_symbol_bytes: int | None = None
    code_bytes: int | None = None
    kernels: int | None = None
    symbol: str | None = None
    targets: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class SizeSpareFile:
    path: str
    bytes: int
    kind: str
    other: str | None


@dataclass(frozen=True, kw_only=True)
class SizeFit:
    limit_bytes: int
    bytes: int
    fits: bool
    command: str | None
    costs: list[str]


@dataclass(frozen=True, kw_only=True)
class SizeOption:
    action: str
    saves_bytes: int
    saves_download_bytes: int | None = None
    command: str | None = None
    estimated: bool
    cost: str


@dataclass(frozen=True, kw_only=True)
class Size(Report):
    schema: int
    inputs: list[str]
    by: str
    total_bytes: int
    download_bytes: int | None
    gpu_bytes: int
    decoded_bytes: int
    host_symbol_bytes: int | None = None
    debug_bytes: int | None
    duplicates: SizeDuplicates | None
    rows: list[SizeRow]
    spare_files: list[SizeSpareFile] | None = None
    fit: SizeFit | None = None
    options: list[SizeOption]
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class SlimFile:
    path: str
    bytes_before: int
    bytes_after: int
    images_removed: int
    thinned_in_place: int
    uncut_bytes: int
    host_picked_bytes: int
    host_symbol_bytes: int | None = None
    removed: bool | None = None
    linked_to: str | None = None
    left_because: str | None


@dataclass(frozen=True, kw_only=True)
class SlimGpu:
    gpu: str
    before: Judgement
    after: Judgement


@dataclass(frozen=True, kw_only=True)
class Slim(Report):
    schema: int
    input: str
    output: str | None
    replaced: bool | None = None
    bytes_before: int
    bytes_after: int
    installed_bytes_before: int
    installed_bytes_after: int
    files: list[SlimFile]
    gpus: list[SlimGpu]
    verified: list[str] | None = None
    not_verified: list[str] | None = None
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class SplitWheelGpu:
    gpu: str
    result: Judgement


@dataclass(frozen=True, kw_only=True)
class SplitWheel:
    path: str
    name: str
    version: str
    label: str
    bytes: int
    replaced: bool
    properties: list[str]
    gpus: list[SplitWheelGpu]


@dataclass(frozen=True, kw_only=True)
class Split(Report):
    schema: int
    input: str
    bytes: int
    mark: str
    written: bool
    wheels: list[SplitWheel]
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class GpusGpu:
    name: str
    label: str
    aliases: list[str]
    vendor: str
    architecture: str
    target: str
    generation: str | None
    host: str | None
    min_driver: str | None
    min_jetpack: str | None
    last_driver: str | None
    note: str | None
    sources: list[str]
    min_rocm: str | None = None


@dataclass(frozen=True, kw_only=True)
class Gpus(Report):
    schema: int
    gpus: list[GpusGpu]


@dataclass(frozen=True, kw_only=True)
class ExplainSymptom:
    message: str
    meaning: str
    next: str
    symbol: str | None


@dataclass(frozen=True, kw_only=True)
class ExplainCode:
    code: str
    severity: str
    summary: str
    meaning: str
    users_see: str | None
    fix: str


@dataclass(frozen=True, kw_only=True)
class Explain(Report):
    symptom: ExplainSymptom | None = None
    schema: int
    codes: list[ExplainCode]


@dataclass(frozen=True, kw_only=True)
class LinkResultImage:
    path: str
    image: str | None


@dataclass(frozen=True, kw_only=True)
class LinkResultUndefinedDefinedIn:
    path: str
    targets: list[str]


@dataclass(frozen=True, kw_only=True)
class LinkResultUndefined:
    symbol: str
    name: str
    path: str
    caller: str | None
    kernel: str | None
    absent: str
    defined_in: list[LinkResultUndefinedDefinedIn]
    nearest: str | None


@dataclass(frozen=True, kw_only=True)
class LinkResult:
    inputs: list[str]
    target: str
    verdict: str
    because: str
    nvlink: str | None
    images: list[LinkResultImage]
    undefined: list[LinkResultUndefined]


@dataclass(frozen=True, kw_only=True)
class LinkGuard:
    path: str
    macro: str
    targets: list[str]


@dataclass(frozen=True, kw_only=True)
class Link(Report):
    schema: int
    results: list[LinkResult]
    guard: LinkGuard | None
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class AbiEnumEnumerator:
    name: str
    value: int
    verdict: str
    by: str | None
    library_name: str | None
    library_value: int | None
    evidence: str | None
    path: str | None


@dataclass(frozen=True, kw_only=True)
class AbiEnumLibraryOnly:
    value: int
    name: str | None


@dataclass(frozen=True, kw_only=True)
class AbiEnum:
    name: str
    verdict: str
    enumerators: list[AbiEnumEnumerator]
    library_only: list[AbiEnumLibraryOnly]


@dataclass(frozen=True, kw_only=True)
class AbiAssertion:
    text: str
    symbol: str
    holds: bool | None
    answer: str | None


@dataclass(frozen=True, kw_only=True)
class Abi(Report):
    schema: int
    libraries: list[str]
    headers: list[str]
    enums: list[AbiEnum]
    assertions: list[AbiAssertion]
    test: str | None
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class PlanGpu:
    gpu: str
    target: str
    min_driver: str | None
    min_jetpack: str | None
    min_rocm: str | None
    because: str


@dataclass(frozen=True, kw_only=True)
class PlanLibraryGap:
    gpu: str
    target: str
    certain: bool
    upgrade: str | None


@dataclass(frozen=True, kw_only=True)
class PlanLibrary:
    name: str
    from_: str | None
    usable: bool
    absent: str | None
    targets: dict[str, str]
    gaps: list[PlanLibraryGap]


@dataclass(frozen=True, kw_only=True)
class Plan(Report):
    schema: int
    cuda: str | None
    rocm: str | None
    platform: str | None
    targets: list[str]
    ptx: str | None
    compress_flag: str | None
    gpus: list[PlanGpu]
    values: dict[str, str]
    libraries: list[PlanLibrary]
    remarks: list[str]
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class ToolkitArchive:
    product: str
    component: str
    version: str
    path: str
    sha256: str
    bytes: int
    cached: bool


@dataclass(frozen=True, kw_only=True)
class Toolkit(Report):
    schema: int
    cuda: str
    platform: str
    output: str | None
    key: str
    outcome: str
    total_bytes: int
    downloaded_bytes: int
    archives: list[ToolkitArchive]
    variables: dict[str, str]
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class TriageLogCause:
    line: int
    text: str
    count: int
    rule: str
    target: str | None
    test: str | None
    step: str | None
    on_base: bool | None


@dataclass(frozen=True, kw_only=True)
class TriageLogContext:
    line: int
    text: str
    lines: int


@dataclass(frozen=True, kw_only=True)
class TriageLogOtherFailure:
    line: int
    text: str
    count: int
    rule: str
    target: str | None
    test: str | None
    step: str | None
    on_base: bool | None


@dataclass(frozen=True, kw_only=True)
class TriageLogConsequence:
    line: int
    text: str
    count: int


@dataclass(frozen=True, kw_only=True)
class TriageLogSurvived:
    line: int
    text: str
    count: int


@dataclass(frozen=True, kw_only=True)
class TriageLogWarning:
    line: int
    text: str
    count: int
    backtrace_lines: int


@dataclass(frozen=True, kw_only=True)
class TriageLogSccache:
    compile_failures: int
    cache_errors: int


@dataclass(frozen=True, kw_only=True)
class TriageLog:
    path: str
    class_: str
    retry: bool
    cause: TriageLogCause | None
    because: str
    next: str | None
    context: list[TriageLogContext]
    truncated: bool
    attempts: str | None
    victim_of: str | None
    other_failures: list[TriageLogOtherFailure]
    consequences: list[TriageLogConsequence]
    survived: list[TriageLogSurvived]
    warning_count: int
    warnings: list[TriageLogWarning]
    sccache: TriageLogSccache | None
    lines: int


@dataclass(frozen=True, kw_only=True)
class Triage(Report):
    schema: int
    logs: list[TriageLog]


@dataclass(frozen=True, kw_only=True)
class MatrixInclude:
    platform: str
    cuda: str | None
    rocm: str | None
    python: str | None
    runner: str
    wheel_tag: str
    cibw_archs: str
    cibw_build: str
    arch_list: str
    cmake_architectures: str
    flags: str
    gpus: list[str]
    libraries: list[str]
    left_out: dict[str, list[str]]


@dataclass(frozen=True, kw_only=True)
class Matrix(Report):
    include: list[MatrixInclude]
