from crawl_mcp.index.matching import PageMatch, best_pages


def test_among_like_pages_the_only_one_with_a_rare_word_is_chosen():
    alike = [PageMatch("job", number, 1000, {}, "Harbour log", topic=0.8) for number in range(50)]
    with_code = PageMatch("job", 50, 1000, {3: 6.8}, "Harbour log", topic=0.65)
    assert with_code in best_pages([*alike, with_code])
