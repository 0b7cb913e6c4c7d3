from limo.cli import main

main()
