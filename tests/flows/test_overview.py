import io

from markdown_it import MarkdownIt

from heldout.flows.overview import markdown_overview, print_overview
from support.project import BETTER, Project
from support.stored_runs import run_here

NAME = "[/red] :cat: |*a*| <b>[x](y)"


def test_a_name_stays_text_in_the_terminal_and_in_markdown(tmp_path):
    project = Project(tmp_path)
    result = run_here(project, project.config("e", BETTER.replace("new", f'"{NAME}"')))
    print_overview(result, result.report, terminal := io.StringIO())
    assert NAME in terminal.getvalue()
    html = MarkdownIt("js-default").render(markdown_overview(result, "http://localhost/r"))
    assert f"<td>{NAME.replace('<b>', '&lt;b&gt;')}</td>" in html
    assert html.count("<a ") == 1
