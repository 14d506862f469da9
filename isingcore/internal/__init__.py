"""What `qtcs` and `pytest_qomino` use too. It is not public: any release may change it."""
