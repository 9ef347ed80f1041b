from vizdask.cli.main import main

main(prog_name="vizdask")
