"""The docs say what the commands do. Run this file to rewrite the reference in docs/cli.md."""

import inspect
import json
import re
from dataclasses import fields
from pathlib import Path

import click
import jsonschema

import logscope.api
import logscope.api.models
from logscope.cli import cli
from logscope.cli.options import ANALYSIS, READING, with_settings
from logscope.config import Settings

DOCS = Path(__file__).parents[2] / "docs"
SHARED = {"reading": READING, "analysis": ANALYSIS}


def option_table(options):
    context = click.Context(cli)
    rows = [row for option in options if isinstance(option, click.Option) and (row := option.get_help_record(context))]
    lines = ["Option | Meaning", "--- | ---"]
    lines += [" | ".join(cell.replace("|", r"\|") for cell in (f"`{name}`", text)) for name, text in rows]
    return "\n".join(f"| {line} |" for line in lines) if rows else ""


def shared_options(names):
    return click.command()(with_settings(*names)(lambda settings: None)).params


def sections(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        own, takes = command.params, []
        for title, names in SHARED.items():
            helps = {(option.name, option.help) for option in shared_options(names)}
            others = [option for option in own if (option.name, getattr(option, "help", None)) not in helps]
            if len(own) - len(others) == len(names):
                own = others
                takes.append(f"[{title} options](#{title}-options)")
        yield f"## {context.command_path}"
        yield f"`{' '.join([context.command_path, *command.collect_usage_pieces(context)])}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        yield option_table(own)
        yield f"Also the {' and the '.join(takes)}." if takes else ""
        yield f"```text\n{inspect.cleandoc(command.epilog)}\n```" if command.epilog else ""
        if isinstance(command, click.Group):
            yield from sections(command, context)


def cli_page():
    blocks = ["".join((DOCS / "cli.md").read_text().partition("-->")[:2])]
    blocks += sections(cli, click.Context(cli, info_name="logscope"))
    for title, names in SHARED.items():
        blocks += [f"## {title.capitalize()} options", option_table(shared_options(names))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_command_reference_matches_help():
    assert (DOCS / "cli.md").read_text() == cli_page(), "run: python tests/cli/test_docs.py"


def test_the_sample_configuration_is_accepted(run, config, app_log):
    config.write_text(blocks("configuration.md", "toml")[0])

    assert run("scan", app_log).status == 0


def test_every_stored_setting_is_documented():
    page = (DOCS / "configuration.md").read_text()

    missing = {item.name for item in fields(Settings) if not re.search(rf"`\[?{item.name}\b", page)}

    assert missing == {"set", "filter", "conclusions", "first_column_labels", "times"}


def test_the_sample_report_follows_the_schema():
    schema = json.loads((DOCS / "report.schema.json").read_text())

    jsonschema.validate(json.loads(blocks("reports.md", "json")[0]), schema)


def test_the_recipes_that_need_only_files_run(shell, app_log, folder):
    for name in ("build.log", "last-green.log"):
        (folder / name).write_text((folder / app_log).read_text())
    lines = [line for block in blocks("recipes.md", "sh") for line in block.splitlines()]
    commands = [line for line in lines if re.match("logscope (scan|templates|query|parse) ", line)]

    assert len(commands) == 6
    for command in commands:
        result = shell(command)
        assert result.status in (0, "--fail-on" in command), result.err


def test_the_api_hands_out_every_name_that_it_declares():
    names = dir(logscope.api)

    assert "Finding" in names
    assert [name for name in names if not hasattr(logscope.api, name)] == []


def test_the_hook_reference_lists_exactly_the_exported_names():
    section = (DOCS / "hooks.md").read_text().partition("## Importable names")[2].partition("\n## ")[0]
    tables = [table.partition("\n")[2] for table in section.split("\n\n") if table.startswith("|")]

    for module, table in zip((logscope.api, logscope.api.models), tables, strict=True):
        listed = {name for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])}
        assert listed == {name for name in dir(module) if not name.startswith("_")}


if __name__ == "__main__":
    (DOCS / "cli.md").write_text(cli_page())
