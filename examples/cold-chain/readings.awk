# Prints the readings of the truck whose number is in `truck`: one a minute, from 06:00 to 12:00,
# on its way north. The first has its door open at 07:00, the second's cooling fails from 08:00 to
# 10:00, and the third is not heard between 09:00 and 09:40.
BEGIN {
    for (minute = 0; minute <= 360; minute++) {
        is_warm = truck == 1 ? minute >= 60 && minute < 66 : truck == 2 && minute >= 120 && minute < 240
        if (truck != 3 || minute <= 180 || minute >= 220)
            printf "{\"ts\": \"2026-06-01T%02d:%02d:00Z\", \"temp\": %d, \"lat\": %d.%02d, \"lon\": %d}\n",
                6 + minute / 60, minute % 60, is_warm ? 14 : 4, 48 + minute / 100, minute % 100, 8 + truck
    }
}
