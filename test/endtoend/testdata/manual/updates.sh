push clicks '{"user_id": "u17", "site": "a", "country": "Germany", "price": 1, "source": "till-4"}'
push blocked '{"site": "b"}'
