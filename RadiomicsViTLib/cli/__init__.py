"""The `radiomicsvit` command: one file for each subcommand."""
