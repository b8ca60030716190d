from wavepool._cli import main

main(prog_name="wavepool")
