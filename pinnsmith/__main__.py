from pinnsmith.cli import main

main()
