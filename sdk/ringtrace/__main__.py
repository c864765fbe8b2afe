from ringtrace.cli.main import main

main()
