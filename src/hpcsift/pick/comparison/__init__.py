"""`pick compare`: did anything get slower?"""
