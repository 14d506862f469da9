"""What `pytest_qomino` uses too. It is not public: any release may change it."""
