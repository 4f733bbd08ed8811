"""Fails if a C string in the given files holds shell syntax, which shellcheck would never see."""
import re
import sys
from pathlib import Path

# The builder writes the little syntax that values need. The others read shell, and send none.
EXEMPT = ("src/base/script.c", "src/base/quote.c", "src/shell/", "src/judge/", "src/mask/")

STRING = r'"(?:[^"\\\n]|\\.)*"'
TOKEN = re.compile(rf"""/\*.*?\*/|'(?:[^'\\]|\\.)+'|(?P<strings>{STRING}(?:\s*{STRING})*)""", re.S)
SHELL = re.compile(r"""
      \$(\(|\{\w|[?!])  |  "\$[\w@]                 # expansions
    | [<>]&[-\d]  |  [<>]/dev/null                  # redirections
    | (\|\||&&)\ (exit|exec|return|fail|\{)         # lists
    | ;\ (then|do|done|fi|esac)(;|\n|$)  |  ;;\n    # compound commands
    | (^|\n)(export\ (\w+|%s)=|(eval|trap|set\ --)\ ["'])
    | (^|\n)[a-z_]+=('|%\w+\n|%\w+\ [a-z_]+=%.*\n)  # assignments
""", re.X)


def offences(path):
    source = Path(path).read_text()
    for token in TOKEN.finditer(source):
        text = "".join(part[1:-1] for part in re.findall(STRING, token["strings"] or ""))
        found = SHELL.search(text.replace("\\n", "\n").replace('\\"', '"'))
        if found:
            line = source.count("\n", 0, token.start()) + 1
            yield f"{path}:{line}: shell text ({found[0].strip()!r}); move it to src/remote"


if __name__ == "__main__":
    paths = [path for path in sys.argv[1:] if not path.startswith(EXEMPT)]
    lines = [line for path in paths for line in offences(path)]
    sys.exit("\n".join(lines) or 0)
