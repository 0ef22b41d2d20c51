from logscope.cli import program

program()
