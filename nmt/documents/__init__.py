"""Translation of plain text files, documents and directories."""
