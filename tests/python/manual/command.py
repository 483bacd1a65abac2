from manual import command_ot


def follow(page):
    command_ot.follow(page)
