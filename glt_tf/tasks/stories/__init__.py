"""Stories with questions: bAbI's files, our ibAbI, and their way into CAN."""
