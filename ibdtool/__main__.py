from ibdtool.cli.main import main

main()
