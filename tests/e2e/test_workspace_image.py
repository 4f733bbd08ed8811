"""The workspace's Containerfile and the built-in set of programs name the same tools."""
import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"


def test_the_image_checks_for_exactly_the_tools_that_the_filter_expects_of_it():
    recipe = (SOURCE / "dist/workspace/Containerfile").read_text().replace("\\\n", " ")
    checked = " ".join(re.findall(r"^RUN for program in ([^;]+);", recipe, re.M)).split()
    programs = (SOURCE / "judge/workspace/programs.txt").read_text()
    expected = re.search(r"^# Tools that the Containerfile.*\n([^#]+)", programs, re.M)[1].split()
    assert sorted(checked) == sorted(expected)
    assert set(checked) >= {"git", "gh", "python3", "node", "go", "jq", "yq", "aws", "gcloud", "az",
                            "scw", "databricks", "pandoc", "soffice", "pdftotext"}
