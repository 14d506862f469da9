def area(width, height):
    return width * height


def perimeter(width, height):
    half = width + height
    return 2 * half


def sign(number):
    if number < 0:
        return -1
    return 1
