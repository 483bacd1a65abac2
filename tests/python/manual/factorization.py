from pathlib import Path

import longgrain as lg


def follow(page):
    # Even users like even films, and odd users odd ones. Alice has seen only the first 30.
    rows = (
        f"{f'user{user}' if user else 'alice'},film{film},{5 - 4 * ((user + film) % 2)}\n"
        for user in range(60)
        for film in range(40 if user else 30)
    )
    Path("ratings.csv").write_text("user,item,rating\n" + "".join(rows))

    assert "2,390 ratings of 40 items by 60 users" in page.shell("longgrain factorize")
    _, *best = page.shell("longgrain recommend").split()
    assert {line.split(",")[0] for line in best} == {f"film{film}" for film in range(30, 40, 2)}

    names = page.python("train_test_split")
    assert (names["known"], len(names["items"])) == (True, 5)
    assert lg.sgd.load("movies.lgm").rmse(names["test"]) < 0.5
