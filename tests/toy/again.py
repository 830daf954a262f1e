from toy.run import counted


def run(findings, options):
    return counted("kit again", len(findings.frames["table"]))
