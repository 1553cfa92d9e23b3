"""A vendor's header and library, between which an enum can drift."""

from program import EMULATED, run_json
from toolchain import OTHER_CXX, make, source

# The probe calls only code for the program's own CPU.
OWN_CXX, FOREIGN_CXX = (OTHER_CXX, "g++") if EMULATED else ("g++", OTHER_CXX)

LIBRARY = "Ash, Birch, Cedar, Elm, Willow, Yew"
DRIFTED = "Ash, Birch, Cedar, Elm, Yew"
MENDED = "Ash, Birch, Cedar, Elm, Yew = 5"
OLDER = "Ash, Birch, Cedar, Elm"
NUMBERED = {
    "Ash": "90a",
    "Birch": "100a",
    "Cedar": "100f",
    "Elm": "103a",
    "Willow": "105a",
    "Yew": "107a",
}

# It is in no header. Only Ash and Willow make it say a name.
LANES = """
    int lanes(Chip chip) {
      switch (chip) {
        case Chip::Birch: case Chip::Cedar: case Chip::Elm: return 128;
        case Chip::Yew: return 256;
        default: throw std::runtime_error("no lanes on " + chip_name(chip));
      }
    }
"""


def header(enumerators, labels=str.lower, otherwise='return "";'):
    names = [each.split()[0] for each in enumerators.split(", ")]
    cases = "".join(f'case Chip::{name}: return "{labels(name)}";\n' for name in names)
    return source(
        "chip.h",
        f"""#pragma once
        #include <stdexcept>
        #include <string>
        namespace wood {{
        enum class Chip {{ {enumerators} }};
        inline std::string chip_name(Chip chip, bool full = false) {{
          switch (chip) {{ {cases} }}
          {otherwise}
        }}
        inline bool is_old(Chip chip) {{ return chip == Chip::Ash; }}
        }}
        """,
    )


def member(name, text, *flags, cxx=OWN_CXX, of=None):
    includes = "".join(f"#include <{each}>\n" for each in ("cstdio", "cstdlib", "map", "sstream"))
    code = source(f"{name}.cpp", f"{includes}namespace wood {{ {text} }}")
    own = ["-std=c++17", "-w", "-fPIC", "-DNDEBUG", "-include", of or header(LIBRARY)]
    return make(f"{name}.o", cxx, "-c", *own, *flags, code, "-o", "OUT")


def archive(*members):
    return make("libwood.a", "ar", "rcs", "OUT", *members)


def wood(*flags, text=LANES, **options):
    return archive(member("lanes", text, *flags, **options))


class Compared:
    def __init__(self, library, header_path, *arguments, **options):
        self.exit_code, self.document = run_json(
            "abi", library, "--header", header_path, *arguments, **options
        )
        self.findings = self.document["findings"]
        self.codes = [(f["code"], f["severity"]) for f in self.findings if f["severity"] != "note"]
        self.enums = {each["name"]: each for each in self.document["enums"]}
        self.values = {v["name"]: v for each in self.enums.values() for v in each["enumerators"]}

    def named(self, verdict):
        return [name for name, value in self.values.items() if value["verdict"] == verdict]

    def only(self, code):
        [finding] = [f for f in self.findings if f["code"] == code]
        return finding
