from claude_canary.mcp.wire import messages_in


def test_numbers_that_json_cannot_hold_stay_text():
    (message,) = messages_in(b'{"jsonrpc": "2.0", "id": 1, "result": [1.5, Infinity, NaN, 1e999]}')
    assert message.result == [1.5, "Infinity", "NaN", "1e999"]
