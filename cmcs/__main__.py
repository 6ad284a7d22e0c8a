from cmcs.cli import main

main()
