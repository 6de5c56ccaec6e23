seriate_add_test(watermark-test watermark_test.cpp)
