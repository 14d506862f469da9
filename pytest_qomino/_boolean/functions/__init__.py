"""Three ways to hold a Boolean function, and the integers and angles that are made of them."""
