"""From machine code to instructions, and from those to the assembler's text."""
