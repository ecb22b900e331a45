from triplescore.cli import main

main()
