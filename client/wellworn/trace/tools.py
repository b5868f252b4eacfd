"""What a tool call did, by the tool's exact name in the agents that we know."""

_TOOLS = {
    "shell": "bash sh zsh shell powershell pwsh cmd terminal command exec execute run local_shell shell_command "
    "exec_command container.exec run_shell_command run_terminal_cmd run_terminal_command run_in_terminal run_command "
    "execute_command execute_bash run_shell",
    "edit": "edit multiedit write notebookedit apply_patch applypatch patch replace write_file edit_file create_file "
    "delete_file write_to_file replace_in_file search_replace str_replace strreplace create str_replace_editor "
    "str_replace_based_edit_tool replace_string_in_file insert_edit_into_file "
    "multi_replace_string_in_file editfiles edit_notebook_file",
    "read": "read notebookread view read_file readfile read_many_files view_file open_file",
}


def action_of(tool: str | None) -> str:
    """Classify a tool: shell, edit, read or other. A step that names no tool is a shell command."""
    name = (tool or "shell").lower()
    return next((action for action, names in _TOOLS.items() if name in names.split()), "other")
