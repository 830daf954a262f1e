from toy.run import counted


def run(sources, options):
    return counted("kit several", len(sources))
